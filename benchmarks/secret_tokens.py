"""Fake credentials in the providers' layouts, built at run time. Nothing here is derived from the gate's patterns.

In a layout, `{a36}` is 36 characters of alphabet `a`. What is before `»` or after `«` is no part of the secret.
"""

import base64
import json
import random
import re
import string
import uuid
import zlib
from collections.abc import Callable
from typing import NamedTuple

_BASE62 = string.digits + string.ascii_uppercase + string.ascii_lowercase
_ALPHABETS = {
    "a": _BASE62,
    "u": _BASE62 + "-_",
    "b": _BASE62 + "+/",
    "c": string.ascii_letters,
    "l": string.digits + string.ascii_lowercase,
    "U": string.digits + string.ascii_uppercase,
    "t": string.ascii_uppercase + "234567",
    "s": string.ascii_lowercase + "234567",
    "h": "0123456789abcdef",
    "d": string.digits,
}

LAYOUTS = {
    "Anthropic": "sk-ant-api03-{u93}AA",
    "Anthropic admin": "sk-ant-admin01-{u93}AA",
    "Anthropic OAuth": "sk-ant-oat01-{u93}AA",
    "Anyscale": "esecret_{l26}",
    "Bedrock": "ABSKQmVkcm9ja0FQSUtleS{b109}=",
    "Bedrock short-term": "bedrock-api-key-YmVkcm9jay5hbWF6b25hd3MuY29t{b300}",
    "Cartesia": "sk_car_{a22}",
    "Cerebras": "csk-{l48}",
    "DeepSeek": "sk-{h32}",
    "Devin": "apk_user_{b140}",
    "Devin service": "cog_{s52}",
    "E2B": "e2b_{h40}",
    "ElevenLabs": "sk_{h48}",
    "Firecrawl": "fc-{h32}",
    "Fireworks": "fw_{a24}",
    "Gemini": "AQ.Ab8RN6{u44}",
    "Groq": "gsk_{a20}WGdyb3FY{a24}",
    "Hugging Face": "hf_{c34}",
    "Hugging Face organisation": "api_org_{c34}",
    "Jina": "jina_{h32}{u28}",
    "Langfuse": "sk-lf-{uuid}",
    "LangSmith": "lsv2_pt_{h32}_{h10}",
    "LlamaCloud": "llx-{a48}",
    "MiniMax": "sk-api-{u119}",
    "Moonshot": "sk-{a48}",
    "NVIDIA": "nvapi-{u64}",
    "OpenAI project": "sk-proj-{u74}T3BlbkFJ{u74}",
    "OpenAI service account": "sk-svcacct-{u74}T3BlbkFJ{u74}",
    "OpenAI admin": "sk-admin-{u58}T3BlbkFJ{u58}",
    "OpenAI user": "sk-{a20}T3BlbkFJ{a20}",
    "OpenHands": "sk-oh-{a32}",
    "OpenRouter": "sk-or-v1-{h64}",
    "Perplexity": "pplx-{a48}",
    "Pinecone": "pcsk_{a6}_{a63}",
    "Replicate": "r8_{a37}",
    "RunPod": "rpa_{U40}{l6}",
    "Tavily": "tvly-dev-{a32}",
    "Together": "tgp_v1_{u43}",
    "Voyage": "pa-{u43}",
    "Weights & Biases": "wandb_v1_{a27}_{a49}",
    "xAI": "xai-{a80}",
    "Artifactory key": "AKCp{a69}",
    "Artifactory reference": "cmVmdGtuOjAx{a52}",
    "Atlassian": "ATATT3xFfGF0{u171}={U8}",
    "Bitbucket app": "ATBB{a24}{U8}",
    "Bitbucket Data Center": "BBDC-{b44}",
    "Buildkite": "bkua_{h40}",
    "CircleCI": "CCIPAT_{a22}_{h40}",
    "Clojars": "CLOJARS_{h60}",
    "crates.io": "cio{a32}",
    "Deno": "ddp_{a36}",
    "Docker personal": "dckr_pat_{u27}",
    "Docker organisation": "dckr_oat_{u32}",
    "Docker Swarm": "SWMTKN-1-{l50}-{l25}",
    "GitHub personal": "ghp_{checked}",
    "GitHub OAuth": "gho_{checked}",
    "GitHub user-to-server": "ghu_{checked}",
    "GitHub installation": "ghs_{checked}",
    "GitHub installation, stateless": "ghs_{d7}_{jwt}",
    "GitHub refresh": "ghr_{a76}",
    "GitHub fine-grained": "github_pat_11{U7}0{a12}_{a59}",
    "GitLab personal": "glpat-{u20}",
    "GitLab routable": "{routable}",
    "GitLab deploy": "gldt-{u20}",
    "GitLab runner": "glrt-{u20}",
    "GitLab trigger": "glptt-{h40}",
    "GitLab application": "gloas-{h64}",
    "Harness": "pat.{u22}.{h24}.{a20}",
    "npm": "npm_{checked}",
    "npm legacy": "//registry.example.com/:_authToken=»{uuid}",
    "NuGet": "oy2{s43}",
    "Octopus": "API-{U26}",
    "Packagist": "packagist_ort_{h68}",
    "Postman": "PMAK-{h24}-{h34}",
    "PyPI": "pypi-AgEIcHlwaS5vcmcCJ{u150}",
    "TestPyPI": "pypi-AgENdGVzdC5weXBpLm9yZwIk{u150}",
    "RubyGems": "rubygems_{h48}",
    "SonarQube": "squ_{h40}",
    "Sourcegraph": "sgp_{h16}_{h40}",
    "1Password key": "A3-{U6}-{U6}-{U5}-{U5}-{U5}-{U5}",
    "1Password service": "ops_eyJ{a600}",
    "age": "AGE-SECRET-KEY-1{bech32}",
    "Aiven": "AVNS_{u19}",
    "Alibaba": "LTAI5t{a18}",
    "AWS key id": "AKIA{t16}",
    "AWS temporary key id": "ASIA{t16}",
    "AWS secret": "aws_secret_access_key = »{b40}",
    "AWS session": "AWS_SESSION_TOKEN=»IQoJb3JpZ2luX2Vj{b400}",
    "Azure storage": "DefaultEndpointsProtocol=https;AccountName=acmeprod;AccountKey=»{b86}==",
    "Azure storage, bare": "{b76}+ASt{b5}A==",
    "Azure Service Bus": "Endpoint=sb://acme.servicebus.windows.net/;SharedAccessKeyName=send;SharedAccessKey=»{b43}=",
    "Azure AI services": "{a52}JQQJ99BAAC{a5}XJ3w3AAABACOG{a4}",
    "Azure DevOps": "{a52}JQQJ99BCACAAAAAAAAAAAAASAZDO{a4}",
    "Azure Functions": "{u44}AzFu{u5}Q==",
    "Entra": "{a3}8Q~{u34}",
    "Cloudflare": "cfut_{a40}{h8}",
    "Cloudflare origin": "v1.0-{h24}-{h146}",
    "CockroachDB": "CCDB1_{a22}_{a40}",
    "Databricks": "dapi{h32}",
    "DataStax": "AstraCS:{c24}:{h64}",
    "DigitalOcean": "dop_v1_{h64}",
    "Doppler": "dp.pt.{a43}",
    "Doppler service": "dp.st.prd.{a43}",
    "Elastic": "essu_{a90}==",
    "Firebase": "AAAA{u7}:APA91b{u134}",
    "Fly.io": "FlyV1 »fm2_{b400}",
    "Google API": "AIzaSy{u33}",
    "Google client secret": "GOCSPX-{u28}",
    "Google access": "ya29.a0{u160}",
    "Google refresh": "1//0g{u98}",
    "Heroku": "HRKU-AA{u58}",
    "MongoDB Atlas": "mdb_sa_sk_{u40}",
    "Neon": "napi_{l64}",
    "Neon password": "npg_{a12}",
    "Netlify": "nfp_{a36}",
    "OpenShift": "sha256~{u43}",
    "PlanetScale": "pscale_pw_{u43}",
    "Prefect": "pnu_{a36}",
    "Pulumi": "pul-{h40}",
    "Render": "rnd_{a28}",
    "Supabase": "sbp_{h40}",
    "Supabase secret": "sb_secret_{u22}_{u8}",
    "Tailscale": "tskey-api-k{a10}CNTRL-{a33}",
    "Tencent": "AKID{a32}",
    "Terraform": "{a14}.atlasv1.{a67}",
    "Vault": "hvs.CAESI{u90}",
    "Vercel": "vcp_{a56}",
    "Yandex": "AQVN{u36}",
    "Adobe": "p8e-{a32}",
    "Airtable": "pat{a14}.{h64}",
    "Apify": "apify_api_{a36}",
    "Brevo": "xkeysib-{h64}-{a16}",
    "Contentful": "CFPAT-{u43}",
    "Discord bot": "{snowflake}.G{u5}.{u38}",
    "Discord webhook": "https://discord.com/api/webhooks/1{d18}/»{u68}",
    "Dropbox": "sl.B{u138}",
    "Duffel": "duffel_live_{u43}",
    "Dynatrace": "dt0c01.{t24}.{t64}",
    "EasyPost": "EZAK{h32}{a22}",
    "Figma": "figd_{u40}",
    "Flutterwave": "FLWSECK-{h32}-X",
    "Frame.io": "fio-u-{u64}",
    "Grafana service": "glsa_{a32}_{h8}",
    "Grafana Cloud": "glc_eyJvIjoi{a120}==",
    "Grafana key": "eyJrIjoi{a80}",
    "HubSpot": "pat-na1-{uuid}",
    "Linear": "lin_api_{a40}",
    "Mailchimp": "{h32}-us14",
    "MailerSend": "mlsn.{h64}",
    "Mailgun": "MAILGUN_KEY=»key-{h32}",
    "Mapbox": "sk.eyJ1Ijoi{a60}.{u22}",
    "Meta": "EAAM{a180}",
    "Teams": "https://acme.webhook.office.com/webhookb2/{uuid}@{uuid}/IncomingWebhook/»{h32}/{uuid}",
    "New Relic": "NRAK-{U27}",
    "Notion": "ntn_{d11}{a35}",
    "Notion legacy": "secret_{a43}",
    "Paddle": "pdl_live_apikey_{l26}_{a22}_{a3}",
    "Polar": "polar_oat_{a43}",
    "PostHog": "phx_{a47}",
    "ReadMe": "rdme_{l70}",
    "Resend": "re_{a8}_{a24}",
    "Salesforce": "00D{a12}!AQ{a94}",
    "SendGrid": "SG.{u22}.{u43}",
    "Sentry user": "sntryu_{h64}",
    "Sentry organisation": "sntrys_{sentry}_{b43}",
    "Shippo": "shippo_live_{h40}",
    "Shopify": "shpat_{h32}",
    "Slack bot": "xoxb-{d13}-{d13}-{a24}",
    "Slack user": "xoxp-{d13}-{d13}-{d13}-{h32}",
    "Slack app": "xapp-1-A{U10}-{d13}-{h64}",
    "Slack cookie": "xoxd-{b140}",
    "Slack webhook": "https://hooks.slack.com/services/T{U10}/B{U10}/»{a24}",
    "Square secret": "sq0csp-{u43}",
    "Square access": "EAAA{u60}",
    "Stripe secret": "sk_live_51{a97}",
    "Stripe restricted": "rk_live_51{a97}",
    "Stripe webhook": "whsec_{a32}",
    "Telegram": "7{d9}:AA{u33}",
    "Twilio key": "SK{h32}",
    "Typeform": "tfp_{a44}_{a14}",
    "WakaTime": "waka_{uuid}",
    "Adafruit IO": "aio_{a28}",
    "Aikido": "AIK_SECRET_{a64}",
    "Brave Search": "BSA{u28}",
    "Canva": "cnvca{u51}",
    "Cloudsmith": "csa_{h30}{a6}",
    "Infracost": "ico-{a32}",
    "Ionic": "ion_{a42}",
    "Mem0": "m0-{a40}",
    "Mergify": "mergify_application_key_{u43}",
    "Nylas": "nyk_v0_{a64}",
    "OneSignal": "os_v2_app_{s103}",
    "Pinterest": "pina_{t96}",
    "Ramp": "ramp_sec_{a48}",
    "Rootly": "rootly_{h64}",
    "Segment": "sgp_{a64}",
    "Unkey root": "unkey_{a24}",
    "UpCloud": "ucat_{U26}",
    "Val Town": "vtwn_{a28}",
    "Xendit secret": "xnd_production_{a64}",
    "Zuplo": "zpka_{h32}_{h8}",
    "Asaas API key": "$aact_prod_{a120}",
    "Docker Swarm key": "SWMKEY-1-{b43}",
    "Mercury token": "mercury_production_wma_{a45}_yrucrem",
    "Onfido token": "api_live.{a11}.{a32}",
    "Persona API key": "persona_production_{uuid}",
    "Postman collection key": "PMAT-{U26}",
    "Samsara token": "samsara_api_{a30}",
    "Scalingo token": "tk-us-{u48}",
    "curl": "curl -u deploy:»{a20}« https://ci.acme-corp.io/job",
    "Fastly, named": "FASTLY_API_TOKEN: »{u32}",
    "Cloudflare, named": "CLOUDFLARE_API_TOKEN=»{u40}",
    "Cohere, named": "COHERE_API_KEY=»{a40}",
    "Datadog, named": "DATADOG_API_KEY=»{h32}",
    "Heroku, named": "HEROKU_API_KEY=»{uuid}",
    "Mistral, named": "MISTRAL_API_KEY=»{a32}",
    "Twilio, named": "TWILIO_AUTH_TOKEN=»{h32}",
    "Twilio, after its account": "AC{h32}:»{h32}",
    "PostgreSQL URL": "postgresql://app:»{a20}«@db.acme-corp.io:5432/app",
    "MongoDB URL": "mongodb+srv://app:»{a16}«@cluster0.k3x9q.mongodb.net/app",
    "Redis URL": "rediss://:»{h32}«@cache.acme-corp.io:6380",
    "ADO.NET": "Server=tcp:acme.database.windows.net,1433;User ID=app;Password=»{a18}«;Encrypt=True",
    "JDBC": "jdbc:mysql://db.acme-corp.io/app?user=app&password=»{a18}«&ssl=true",
    "libpq": "host=db.acme-corp.io user=app password=»{a18}« dbname=app",
    "Go MySQL": "app:»{a18}«@tcp(db.acme-corp.io:3306)/app",
}


class Token(NamedTuple):
    kind: str
    before: str
    secret: str
    after: str = ""

    @property
    def text(self) -> str:
        return self.before + self.secret + self.after


def token(kind: str, seed: object = 0) -> Token:
    chance = random.Random(f"{kind} {seed}")

    def fill(field: re.Match[str]) -> str:
        name = field[1]
        return _SPECIAL[name](chance) if name in _SPECIAL else _text(chance, name[0], int(name[1:]))

    before, _, rest = re.sub(r"\{(\w+)\}", fill, LAYOUTS[kind]).rpartition("»")
    secret, _, after = rest.partition("«")
    return Token(kind, before, secret, after)


def every_kind(seed: object = 0) -> list[Token]:
    return [token(kind, seed) for kind in LAYOUTS]


def pem(label: str, seed: object = 0, size: int = 610) -> Token:
    body = base64.b64encode(random.Random(f"{label} {seed}").randbytes(size)).decode()
    return Token(
        label, f"-----BEGIN {label}-----\n", "\n".join(re.findall(".{1,64}", body)), f"\n-----END {label}-----"
    )


def _text(chance: random.Random, alphabet: str, length: int) -> str:
    return "".join(chance.choices(_ALPHABETS[alphabet], k=length))


def _digits(number: int, alphabet: str, length: int) -> str:
    return "".join(alphabet[number // len(alphabet) ** place % len(alphabet)] for place in reversed(range(length)))


def _unpadded(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _checked(chance: random.Random) -> str:
    body = _text(chance, "a", 30)
    return body + _digits(zlib.crc32(body.encode()), _BASE62, 6)


def _routable(chance: random.Random) -> str:
    route = b"c:1\no:1\nu:" + _text(chance, "l", 5).encode()
    payload = _unpadded(chance.randbytes(16) + route + bytes([len(route)]))
    start = f"glpat-{payload}.01.{_digits(len(payload), _ALPHABETS['l'], 2)}"
    return start + _digits(zlib.crc32(start.encode()), _ALPHABETS["l"], 7)


def web_token(chance: random.Random) -> str:
    parts = ({"alg": "HS256", "typ": "JWT"}, {"sub": _text(chance, "a", 9)})
    return ".".join([*(_unpadded(json.dumps(part).encode()) for part in parts), _text(chance, "u", 43)])


def _sentry(chance: random.Random) -> str:
    facts = {"iat": chance.uniform(1.7e9, 1.8e9), "url": "https://sentry.io", "region_url": "https://us.sentry.io"}
    return base64.b64encode(json.dumps(facts | {"org": "acme"}, separators=(",", ":")).encode()).decode()


_SPECIAL: dict[str, Callable[[random.Random], str]] = {
    "bech32": lambda chance: "".join(chance.choices("QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L", k=58)),
    "checked": _checked,
    "jwt": web_token,
    "routable": _routable,
    "sentry": _sentry,
    "snowflake": lambda chance: _unpadded(("1" + _text(chance, "d", 18)).encode()),
    "uuid": lambda chance: str(uuid.UUID(bytes=chance.randbytes(16), version=4)),
}
