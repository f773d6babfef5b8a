# From the repository's root:  docker build -f deploy/docker/Dockerfile -t millwatch .
# `source` compiles for the CPU. `prebuilt` takes the .deb in build/, with its GPU module if it has one.
ARG PACKAGE=source

FROM debian:12-slim AS compiler
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates make
WORKDIR /source
COPY . .
RUN rm -rf build && make package CUDA=OFF

FROM scratch AS source
COPY --from=compiler /source/build/millwatch_*.deb /

FROM scratch AS prebuilt
COPY build/millwatch_*.deb /

FROM ${PACKAGE} AS package

FROM debian:12-slim
ARG DEBIAN_FRONTEND=noninteractive
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*

# A release such as 13-0 adds cuBLAS and cuFFT from NVIDIA's repository. The driver comes from the host.
ARG CUDA=
RUN if [ -n "$CUDA" ]; then \
      /usr/lib/apt/apt-helper download-file \
        https://developer.download.nvidia.com/compute/cuda/repos/debian12/x86_64/cuda-keyring_1.1-1_all.deb /tmp/keyring.deb \
      && dpkg -i /tmp/keyring.deb && apt-get update \
      && apt-get install -y --no-install-recommends "libcublas-$CUDA" "libcufft-$CUDA" \
      && rm -rf /tmp/keyring.deb /var/lib/apt/lists/*; \
    fi

# Not mounted, as Podman would then take the next step from its cache, with an older program.
COPY --from=package / /package/

# A fixed number, so that the state in a volume still belongs to the user of a later image.
RUN groupadd --system --gid 957 millwatch \
    && useradd --system --uid 957 --gid millwatch --home-dir /var/lib/millwatch --shell /usr/sbin/nologin millwatch \
    && apt-get update && apt-get install -y --no-install-recommends /package/millwatch_*.deb \
    && rm -rf /package /var/lib/apt/lists/*

USER millwatch
ENV CUDA_CACHE_PATH=/var/cache/millwatch NVIDIA_DRIVER_CAPABILITIES=compute,utility
VOLUME /var/lib/millwatch
ENTRYPOINT ["millwatch"]
CMD ["run", "/etc/millwatch/millwatch.yaml"]
