"""Ed25519 keys and signatures. A signature covers the whole bundle but its `signatures`."""

import base64
import time
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from pi_ledger.capture.journal import iso_time
from pi_ledger.errors import LedgerError
from pi_ledger.evidence.canonical import Json, canonical, key_id, without
from pi_ledger.files import make_private_folder, private_opener

_MAX_KEY_BYTES = 16 << 10


def generate(path: Path) -> tuple[Path, str]:
    """Writes the key and its `.pub`. Returns the latter, and the key's id."""
    public_path, key, pem = path.with_name(f"{path.name}.pub"), Ed25519PrivateKey.generate(), serialization.Encoding.PEM
    files = {
        path: key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
        public_path: key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo),
    }
    for target in files:
        if target.exists() or target.is_symlink():
            raise LedgerError(f"{target} exists; a key is never written over")
    make_private_folder(path.absolute().parent)
    for target, data in files.items():
        with open(target, "xb", opener=private_opener) as file:
            file.write(data)
    return public_path, key_id(key.public_key().public_bytes_raw())


def _load(path: Path, private: bool) -> Any:
    with open(path, "rb") as file:
        data = file.read(_MAX_KEY_BYTES)
    try:
        key = serialization.load_pem_private_key(data, None) if private else serialization.load_pem_public_key(data)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey | Ed25519PublicKey):
        raise LedgerError(
            f"{path} is not an {'unencrypted Ed25519 private' if private else 'Ed25519 public'} key in PEM"
        )
    return key


def public_key_in(path: Path) -> bytes:
    return bytes(_load(path, private=False).public_bytes_raw())


def sign(bundle: Json, key_path: Path) -> tuple[Json, str]:
    """The signed bundle, and the key's id. An earlier signature by the same key is replaced."""
    key = _load(key_path, private=True)
    public = key.public_key().public_bytes_raw()
    entry = {
        "algorithm": "ed25519",
        "public_key": base64.b64encode(public).decode(),
        "signature": base64.b64encode(key.sign(canonical(without(bundle, ("signatures",))))).decode(),
        "key_id": key_id(public),
        "signed_at": iso_time(time.time()),
    }
    others = [each for each in bundle.get("signatures") or [] if each["public_key"] != entry["public_key"]]
    return {**bundle, "signatures": [*others, entry]}, key_id(public)


def check_signatures(bundle: Json) -> tuple[list[bytes], list[str]]:
    """The keys whose signatures hold, and the faults."""
    entries = bundle["signatures"]
    if not isinstance(entries, list) or not entries:
        return [], ["signatures must be a list that is not empty"]
    signed, keys, faults = canonical(without(bundle, ("signatures",))), [], []
    for number, entry in enumerate(entries, 1):
        if not isinstance(entry, dict) or entry.get("algorithm") != "ed25519":
            faults.append(f"signature {number} is not an ed25519 signature")
            continue
        try:
            public, signature = (base64.b64decode(entry[name], validate=True) for name in ("public_key", "signature"))
            Ed25519PublicKey.from_public_bytes(public).verify(signature, signed)
            keys.append(public)
        except (InvalidSignature, ValueError, TypeError, KeyError):
            faults.append(f"signature {number} does not match the bundle")
    return keys, faults
