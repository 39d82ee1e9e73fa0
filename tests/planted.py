"""Made-up secrets, in the forms that real ones take. Built in pieces so that no scanner mistakes this file."""

import base64
import hashlib
import json

BODY = [base64.b64encode(hashlib.sha384(bytes([n])).digest()).decode() for n in range(4)]
DASHES = "-" * 5
PEM_END = f"{DASHES}END RSA PRIVATE KEY{DASHES}"
PEM = "\n".join([f"{DASHES}BEGIN RSA PRIVATE KEY{DASHES}", *BODY, "c2hvcnQgdGFpbA==", PEM_END])

# (text, the part that must go)
SECRETS = [
    ("HOST=db\nDB_PASSWORD=correcthorse\nPORT=5432", "correcthorse"),
    ("DB_PASSWORD=$uper(secret)1", "$uper(secret)1"),
    ("export STRIPE_SECRET_KEY='two words here'", "two words here"),
    ("postgres://app:s3cr3tpw@db.internal:5432/main", "s3cr3tpw"),
    ("redis://:p@ss0word9@cache/0", "p@ss0word9"),
    ("pi --api-key plainvalue -p hi", "plainvalue"),
    ("curl -u admin:letmein77 localhost", "letmein77"),
    ("AuThOrIzAtIoN: Basic dXNlcjpwYXNzd2Q=", "Basic dXNlcjpwYXNzd2Q="),
    ("X-Api-Key: headervalue", "headervalue"),
    ("db:\n  password: yamlword\n  user: me", "yamlword"),
    ("GET /cb?access_token=q1w2e3r4&page=2", "q1w2e3r4"),
    (json.dumps({"body": json.dumps({"apiKey": "nested-in-json", "n": 1})}), "nested-in-json"),
    (json.dumps({"env": "A=1\nAPI_TOKEN=escapedline\nB=2"}), "escapedline"),
    ("the key is " + "sk-" + "ant-api03-Zx9Yw8Vu7Ts6Rq5P, keep it", "sk-" + "ant-api03-Zx9Yw8Vu7Ts6Rq5P"),
    ("ghp" + "_" + "a1B2" * 9, "ghp" + "_" + "a1B2" * 9),
    ("id AKIA" + "IOSFODNN7EXAMPL0 here", "AKIA" + "IOSFODNN7EXAMPL0"),
    (f"before\n{PEM}\nafter", PEM),
    ("\n".join([*BODY, "c2hvcnQgdGFpbA==", PEM_END]), "\n".join([*BODY, "c2hvcnQgdGFpbA==", PEM_END])),
    ("x\n" + "\n".join(BODY[:3]) + "\n[more lines]", "\n".join(BODY[:3])),
]
TRACES = [BODY[1] if "\n" in secret else secret for _, secret in SECRETS]
ALL_IN_ONE = "\n\n".join(text for text, _ in SECRETS)

HARMLESS = [
    "task-1234567890123456789",
    "mask-image-linear-gradient",
    'max_tokens=100, "max_tokens": 5, MAX_TOKENS=4096',
    "token = lexer.next()",
    "def login(user: str, password: str) -> Token:",
    "connect(password=password, token=self.token)",
    "API_KEY=$API_KEY PWD=/home/me",
    'GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}; echo "Token:" && ls "."',
    "--- PASS: TestLogin (0.01s)",
    "http://localhost:8080/path@v2",
    "\n".join(hashlib.sha256(bytes([n])).hexdigest() for n in range(4)),
    "\n".join([f"{DASHES}BEGIN CERTIFICATE{DASHES}", *BODY]),
    "Use a bearer authentication scheme. The author: Someone",
]
API_KEY_FLAG = "given-on-the-command-line"
