"""Files that are a secret as a whole."""

import re

from hacfg.diagnostics.secrecy.found import KEY
from hacfg.diagnostics.secrecy.names import names_secret_file
from hacfg.diagnostics.secrecy.values import looks_random

_USUAL_PATH = r"""(?ix) /(?:passwords\.d|tokens\.d|tokens\.sk|(?:ssl|tls)/private)/
    | /(?: munge\.key | slurm\.key | slurm\.jwks | jwt_hs256\.key | pool_password
         | (?:host|user)key\.pem | ssh_host_\w+_key | id_(?:rsa|dsa|ecdsa|ed25519)
         | \.pgpass | \.netrc | \.?htpasswd | etc/g?shadow | [^/]*\.(?:keytab|p12|pfx) )$"""
_BINARY_FORMATS = {
    rb"(?s)\x05\x02(?:\x00\x00|\xff\xff)|\x05\x01..\x00\x00": "a keytab",
    rb"\x05\x04\x00[\x00\x0c]": "a Kerberos ticket",
    # DER: a sequence that begins with a version, as PKCS 1, 8 and 12 and SEC 1 do.
    rb"(?s)\x30(?:\x82..|\x81.|[^\x81\x82])\x02\x01[\x00\x01\x03][\x02\x04\x30]": "a private key",
    # Encrypted PKCS 8, which begins with the identifier of PBES2.
    rb"(?s)\x30.{1,3}\x30.{1,2}\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x05": "a private key",
}
_PACKED = (b"\x1f\x8b", b"PK\x03\x04", b"\x30\x82", b"\x99\x01", b"\x99\x02")  # gzip, zip, DER, PGP
_PUBLIC = (
    rb"-----BEGIN (?:[A-Z ]*PUBLIC KEY|(?:TRUSTED )?CERTIFICATE|X509 CRL)"
    rb"|\A(?:ssh-\w+|ecdsa-\S+) AAAA|\A#!|\A\x7fELF|\A\s*\Z"
)
_SHORTEST_KEY, _LONGEST_KEY = 16, 8192


def is_secret_path(path: str) -> bool:
    """Whether programs keep a secret there by custom."""
    return bool(re.search(_USUAL_PATH, path.replace("\\", "/")))


def is_public(content: bytes) -> bool:
    """A certificate, a public key, a program or nothing: its path makes no secret of it."""
    return bool(re.search(_PUBLIC, content))


def secret_file_kind(names: list[str], content: bytes, *, is_closed: bool) -> str | None:
    """Random bytes or a lone word could be anything, so they need a name or a mode that tells."""
    for magic, kind in _BINARY_FORMATS.items():
        if re.match(magic, content):
            return kind
    if len(content) > _LONGEST_KEY or is_public(content):
        return None
    stems = (name.removesuffix(".txt").removesuffix(".bin") for name in names)
    is_named = any(map(names_secret_file, stems))
    try:
        words = content.decode().split()
    except UnicodeDecodeError:
        return KEY if (is_named or is_closed) and _is_noise(content) else None
    is_lone_word = len(words) == 1 and "=" not in words[0].rstrip("=")
    is_base64 = all(len(word) >= 40 and looks_random(word) for word in words[:-1] or words)
    if is_named and (is_lone_word or is_base64):
        return "a key or a password"
    return KEY if is_closed and is_lone_word and looks_random(words[0]) else None


def _is_noise(content: bytes) -> bool:
    """Most random bytes are no ASCII text. Most of Latin-1 is, and of UTF-16 without its zeros."""
    if content.startswith(_PACKED) or len(content) < _SHORTEST_KEY:
        return False
    return sum(byte > 0x7E or 0 < byte < 0x20 for byte in content) * 5 > len(content)
