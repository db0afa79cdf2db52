"""Fake credentials, built at run time so that this repository holds none."""

import base64
import random
import runpy

from tests.support.repo import ROOT, fake_aws_key

# The benchmark's generators, which follow the providers' layouts. Only the gate itself is installed.
MADE = runpy.run_path(str(ROOT / "benchmarks/secret_tokens.py"))
token, every_kind = MADE["token"], MADE["every_kind"]
HEX = "0123456789abcdef"
ALLOW = "# pragma: " + "allowlist secret"
ALLOW_NEXT = "# pragma: " + "allowlist nextline secret"


def github_token(seed=0):
    return token("GitHub personal", seed).secret


def key_body(seed=0, size=610):
    return base64.encodebytes(random.Random(seed).randbytes(size)).decode().split()


def private_key(seed=0, size=610, kind="RSA"):
    label = f"{kind} PRIVATE KEY".strip()
    return "\n".join([f"-----BEGIN {label}-----", *key_body(seed, size), f"-----END {label}-----", ""])


def often_harmless():
    return [MADE["web_token"](random.Random(0)), token("Stripe secret").secret.replace("live", "test")]


KEY = fake_aws_key()
LINE = f'KEY = "{KEY}"\n'


def scan(repo, base="HEAD", *args, **options):
    return repo.run("--only", "secrets", "--base", base, *args, **options)


def places(outcome, rule="secret"):
    return sorted((finding["path"], finding["line"]) for finding in outcome.findings if finding["rule"] == rule)
