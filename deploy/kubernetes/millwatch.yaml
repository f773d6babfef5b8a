# Three workers on NATS JetStream. docs/cluster.md says what they need, and how to resize them.
apiVersion: v1
kind: ConfigMap
metadata:
  name: millwatch
data:
  millwatch.yaml: |
    state_dir: /var/lib/millwatch
    listen:
      ingest: tcp://0.0.0.0:5570
      events: tcp://0.0.0.0:5571
      control: tcp://0.0.0.0:5572
      http: 0.0.0.0:9570
    access:
      key: /run/millwatch/daemon.key
      feed: [/run/millwatch/feed.pub]
      operate: [/run/millwatch/operator.pub]
      tls_certificate: /run/millwatch/tls.crt
      tls_key: /run/millwatch/tls.key
      watch_tokens: /run/millwatch/watch.token
      operate_tokens: [/run/millwatch/shift.token]
      feed_tokens: [/run/millwatch/telegraf.token]
    cluster:
      nats: [tls://nats-0.nats-headless, tls://nats-1.nats-headless, tls://nats-2.nats-headless]
      user: millwatch
      password_file: /run/millwatch/nats.password
      ca_file: /run/millwatch/nats-ca.crt
      workers: 3  # as `replicas` below
      advertise: tcp://millwatch-{worker}.millwatch-workers:5570
    streams:
      separator: {kind: sensors}
---
# Gives each worker a name, to which senders are sent on.
apiVersion: v1
kind: Service
metadata:
  name: millwatch-workers
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: millwatch}
  ports:
    - {name: ingest, port: 5570}
    - {name: http, port: 9570}
---
# Any worker. A console's control and events sockets must reach the same one.
apiVersion: v1
kind: Service
metadata:
  name: millwatch
spec:
  sessionAffinity: ClientIP
  selector: {app: millwatch}
  ports:
    - {name: ingest, port: 5570}
    - {name: events, port: 5571}
    - {name: control, port: 5572}
    - {name: http, port: 9570}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: millwatch
spec:
  replicas: 3
  serviceName: millwatch-workers
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: millwatch}
  template:
    metadata:
      labels: {app: millwatch}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 957
        runAsGroup: 957
        fsGroup: 957
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: millwatch}
      containers:
        - name: millwatch
          image: millwatch:0.1.0  # from deploy/docker/Dockerfile, in a registry of yours
          ports:
            - {name: ingest, containerPort: 5570}
            - {name: events, containerPort: 5571}
            - {name: control, containerPort: 5572}
            - {name: http, containerPort: 9570}
          # /healthz takes the token, and a worker that has lost JetStream must stay in reach to say so.
          startupProbe:
            httpGet: {path: /ping, port: http, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /ping, port: http, scheme: HTTPS}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 2, memory: 4Gi}
            limits: {memory: 8Gi}  # for a GPU, add nvidia.com/gpu: 1
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/millwatch, readOnly: true}
            - {name: secrets, mountPath: /run/millwatch, readOnly: true}
            - {name: scratch, mountPath: /var/lib/millwatch, subPath: state}
            - {name: scratch, mountPath: /var/cache/millwatch, subPath: cache}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
      volumes:
        - {name: settings, configMap: {name: millwatch}}
        - {name: secrets, secret: {secretName: millwatch, defaultMode: 0440}}
        - {name: scratch, emptyDir: {}}
