"""Signs and encrypts a session, with one server certificate that is trusted."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from asyncua import Client, ua
from asyncua.crypto import security_policies as policies
from asyncua.crypto.uacrypto import der_from_x509, x509_from_der
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from millwatch.opcua._trouble import WrongSettings

# The strongest first.
POLICIES = (
    policies.SecurityPolicyAes256Sha256RsaPss,
    policies.SecurityPolicyAes128Sha256RsaOaep,
    policies.SecurityPolicyBasic256Sha256,
)
ENCRYPT = ua.MessageSecurityMode.SignAndEncrypt


def read_file(file: Path, what: str, parse: Callable[[bytes], Any]) -> Any:
    try:
        return parse(file.read_bytes())
    except OSError as error:
        raise WrongSettings(f"cannot read {file}: {error.strerror}") from None
    except (ValueError, TypeError):
        raise WrongSettings(f"{file} must hold {what}") from None


def _certificate(data: bytes) -> Any:
    return x509.load_pem_x509_certificate(data) if b"-----BEGIN" in data else x509.load_der_x509_certificate(data)


def _key(data: bytes) -> Any:
    load = serialization.load_pem_private_key if b"-----BEGIN" in data else serialization.load_der_private_key
    return load(data, None)


class Security:
    def __init__(self, certificate: Path, private_key: Path, server_certificate: Path) -> None:
        self._own = read_file(certificate, "a certificate, as PEM or DER", _certificate)
        self._key = read_file(private_key, "a private key without a passphrase, as PEM or DER", _key)
        self._server = read_file(server_certificate, "a certificate, as PEM or DER", _certificate)
        if self._own.public_key() != self._key.public_key():
            raise WrongSettings(f"{private_key} is not the key of {certificate}; give the two that were made together")
        names = [entry.value for entry in self._own.extensions if isinstance(entry.value, x509.SubjectAlternativeName)]
        self._uris = names[0].get_values_for_type(x509.UniformResourceIdentifier) if names else []
        if not self._uris:
            raise WrongSettings(f"{certificate} names no application; make one with subjectAltName=URI:urn:NAME")

    def apply(self, client: Client, endpoints: list[ua.EndpointDescription]) -> None:
        """Anyone could have sent the endpoints, so they only choose the policy and explain a failure."""
        offered = {point.SecurityPolicyUri: point for point in endpoints if point.SecurityMode == ENCRYPT}
        policy = next((policy for policy in POLICIES if policy.URI in offered), None)
        if policy is None:
            wanted = ", ".join(policy.URI.partition("#")[2] for policy in POLICIES)
            raise WrongSettings(f"the server offers no SignAndEncrypt with any of {wanted}; turn one on there")
        shown = x509_from_der(offered[policy.URI].ServerCertificate)
        if shown and der_from_x509(shown) != der_from_x509(self._server):
            raise WrongSettings(
                f"the server's certificate, of SHA-256 {shown.fingerprint(hashes.SHA256()).hex(':').upper()}, is not "
                "the trusted one; if it is right, export it from the server for --server-certificate"
            )
        client.application_uri = self._uris[0]
        client.security_policy = policy(self._server, self._own, self._key, ENCRYPT)
        client.uaclient.set_security(client.security_policy)
