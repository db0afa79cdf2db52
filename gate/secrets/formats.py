"""The providers' token formats, for scanning and redaction alike. A new format is one line in `FORMATS`."""

import re
from collections.abc import Callable
from typing import NamedTuple

from gate.secrets import checksums


class Format(NamedTuple):
    kind: str
    prefix: str
    """The fixed start of the token."""
    rest: str
    stands_alone: bool = False
    """The format also turns up by chance inside words or encoded data, where it does not count."""
    label: str = ""
    """What must come before a value that has no shape of its own."""
    mark: str = ""
    """For a token with no prefix: a short pattern that it always holds."""
    blocks: bool = True
    checksum: Callable[[str], bool | None] | None = None
    context: str = ""
    """For a shape that ordinary ids have too: a pattern for the provider's name. Without that nearby, it only warns."""

    @property
    def pattern(self) -> str:
        """Group 1 is the token, and group 2 its random part."""
        return f"{self.label}({self.prefix}({self.rest}))"

    @property
    def cue(self) -> str:
        """Matches wherever the pattern does, and is short: long counts would multiply the states of the first pass."""
        if self.mark or not self.stands_alone:
            return self.mark or self.label + self.prefix
        start = re.match(r"(\[[^]]+\])\{(\d+)", self.rest)
        return self.label + self.prefix + (f"{start[1]}{{{min(int(start[2]), 12)}}}" if start else "")


_ALNUM = "[A-Za-z0-9]"
_LOWER = "[a-z0-9]"
_UPPER = "[A-Z0-9]"
_HEX = "[0-9a-f]"
_ANY_HEX = "[0-9a-fA-F]"
_URL_SAFE = r"[\w-]"
_BASE64 = "[A-Za-z0-9+/]"
_UUID = "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
# For formats with no prefix: a start anywhere would multiply RE2's states. `\n` may be JSON-escaped.
_WORD_START = r"(?:\b|\\n)"
DISCORD_MARK = rf"\.{_URL_SAFE}{{6}}\.{_URL_SAFE}{{27}}"
_ROUTABLE = rf"{_URL_SAFE}{{20,}}(?:(?:\.{_LOWER}{{2}})?\.{_LOWER}{{9}}\b)?"

_MODELS = (
    Format("Anthropic API key", "sk-ant-", rf"[a-z]{{2,8}}\d\d-{_URL_SAFE}{{32,}}"),
    Format("Anyscale API key", "esecret_", f"{_LOWER}{{26,}}", stands_alone=True),
    Format("Amazon Bedrock API key", "ABSK", f"{_BASE64}{{100,}}={{0,2}}", stands_alone=True),
    Format("Amazon Bedrock API key", "bedrock-api-key-", f"{_BASE64}{{60,}}={{0,2}}"),
    Format("Cartesia API key", "sk_car_", r"\w{20,}"),
    Format("Cerebras API key", "csk-", f"{_LOWER}{{48}}", stands_alone=True),
    Format("DeepSeek or DashScope API key", "sk-", f"{_HEX}{{32}}", stands_alone=True),
    Format("Devin API key", "apk_user_", f"{_BASE64}{{80,}}={{0,2}}"),
    Format("Devin API key", "cog_", "[a-z2-7]{52}", stands_alone=True),
    Format("E2B API key", "e2b_", f"{_HEX}{{40}}", stands_alone=True),
    Format("ElevenLabs API key", "sk_", f"{_HEX}{{48}}", stands_alone=True),
    Format("Firecrawl API key", "fc-", f"{_HEX}{{32}}", stands_alone=True),
    Format("Fireworks API key", "fw_", f"{_ALNUM}{{22,24}}", stands_alone=True),
    Format("Google Gemini API key", r"AQ\.Ab8RN6", f"{_URL_SAFE}{{40,}}"),
    Format("Groq API key", "gsk_", f"{_ALNUM}{{48,}}"),
    Format("Hugging Face token", "hf_", f"{_ALNUM}{{34,40}}", stands_alone=True),
    Format("Hugging Face token", "(?:api_org|hf_oauth)_", rf"{_ALNUM}{{30}}[\w.-]*\w"),
    Format("Jina API key", "jina_", f"{_HEX}{{32}}{_URL_SAFE}{{28}}"),
    Format("Langfuse secret key", "sk-lf-", _UUID),
    Format("LangSmith API key", "lsv2_(?:pt|sk)_", f"{_ANY_HEX}{{32}}_{_ANY_HEX}{{10}}"),
    Format("LlamaCloud API key", "llx-", f"{_ALNUM}{{44,}}"),
    Format("MiniMax API key", "sk-api-", f"{_URL_SAFE}{{100,}}"),
    Format("NVIDIA API key", "nvapi-", f"{_URL_SAFE}{{60,}}"),
    Format("OpenAI API key", "sk-(?:proj|svcacct|admin|None|service)-", f"{_URL_SAFE}{{40,}}", stands_alone=True),
    Format("OpenAI API key", "", f"sk-{_URL_SAFE}{{20,}}T3BlbkFJ{_URL_SAFE}{{20,}}", mark="T3BlbkFJ"),
    Format("OpenAI-style API key", "sk-", f"{_ALNUM}{{48}}", stands_alone=True),
    Format("OpenHands API key", "sk-oh-", f"{_ALNUM}{{32,}}"),
    Format("OpenRouter API key", "sk-or-v1-", f"{_ALNUM}{{48,}}"),
    Format("Perplexity API key", "pplx-", f"{_ALNUM}{{40,}}"),
    Format("Pinecone API key", "pcsk_", r"\w{50,}"),
    Format("Replicate token", "r8_", f"{_ALNUM}{{36,40}}", stands_alone=True),
    Format("RunPod API key", "rpa_", f"{_ALNUM}{{30,48}}", stands_alone=True),
    Format("Tavily API key", "tvly-", f"(?:dev-|prod-)?{_ALNUM}{{32,}}"),
    Format("Together API key", "tgp_v1_", f"{_URL_SAFE}{{43,}}"),
    Format("Voyage API key", "pa-", f"{_URL_SAFE}{{43}}", stands_alone=True),
    Format("Weights & Biases API key", "wandb_v1_", r"\w{70,}"),
    Format("xAI API key", "xai-", f"{_ALNUM}{{70,}}"),
)

_CODE_AND_PACKAGES = (
    Format("Artifactory API key", "AKCp", f"{_ALNUM}{{60,}}", stands_alone=True),
    Format("Artifactory token", "cmVmdGtu", f"{_ALNUM}{{56}}", stands_alone=True),
    Format("Atlassian token", "AT[AC]TT", r"[\w=-]{100,}"),
    Format("Bitbucket app password", "ATBB", f"{_ALNUM}{{28,32}}", stands_alone=True),
    Format("Bitbucket token", "BBDC-", f"{_BASE64}{{32,}}"),
    Format("Buildkite token", "bk(?:ua|aa|aj|ar|ct|pt|pat|ps)_", f"{_URL_SAFE}{{40,}}", stands_alone=True),
    Format("CircleCI token", "CCIP(?:AT|RJ)_", f"{_ALNUM}{{20,24}}_{_ALNUM}{{40}}"),
    Format("Clojars token", "CLOJARS_", f"{_LOWER}{{60}}"),
    Format("crates.io token", "cio", f"{_ALNUM}{{32}}", stands_alone=True),
    Format("Deno token", "dd[po]_", f"{_ALNUM}{{36}}", stands_alone=True),
    Format("Docker token", "dckr_[po]at_", f"{_URL_SAFE}{{27,}}"),
    Format("Docker Swarm token", "SWMTKN-1-", f"{_LOWER}{{40,}}-{_LOWER}{{24,}}"),
    Format("GitHub token", "gh[pousr]_", f"{_ALNUM}{{36,}}", stands_alone=True, checksum=checksums.github),
    Format("GitHub token", "ghs_", rf"\d+_eyJ{_URL_SAFE}+\.{_URL_SAFE}+\.{_URL_SAFE}{{20,}}"),
    Format("GitHub fine-grained token", "github_pat_", r"\w{70,}"),
    Format(
        "GitLab token",
        "(?:gl(?:pat|dt|ft|ffct|soat|rtr?|cbt|imt|ptt|agent|oas|wt)-|GR1348941)",
        _ROUTABLE,
        checksum=checksums.gitlab,
    ),
    Format("Harness token", r"[ps]at\.", rf"{_URL_SAFE}{{22}}\.{_HEX}{{24}}\.{_ALNUM}{{20}}", stands_alone=True),
    Format("npm token", "npm_", f"{_ALNUM}{{36,}}", stands_alone=True, checksum=checksums.npm),
    Format("npm token", "", _UUID, stands_alone=True, label=r""":_authToken ?= ?["']?"""),
    Format("NuGet API key", "oy2", f"{_LOWER}{{43}}", stands_alone=True),
    Format("Octopus Deploy API key", "API-", f"{_UPPER}{{26,32}}", stands_alone=True),
    Format("Packagist token", "packagist_[a-z]{3}_", f"{_HEX}{{60,}}"),
    Format("Postman API key", "PMAK-", f"{_ANY_HEX}{{24}}-{_ANY_HEX}{{34}}"),
    Format("PyPI token", "pypi-AgE", f"{_URL_SAFE}{{60,}}"),
    Format("RubyGems API key", "rubygems_", f"{_HEX}{{48}}"),
    Format("SonarQube token", "sq[upa]_", f"{_HEX}{{40}}"),
    Format("Sourcegraph token", "sgp_", f"(?:{_ANY_HEX}{{16}}_|local_)?{_ANY_HEX}{{40}}"),
)

_CLOUDS = (
    Format("1Password secret key", "A3-", rf"{_UPPER}{{6}}-{_UPPER}{{6}}-?{_UPPER}{{5}}(?:-{_UPPER}{{5}}){{3}}", True),
    Format("1Password service token", "ops_eyJ", r"[\w+/-]{200,}={0,2}"),
    Format("age secret key", "AGE-SECRET-KEY-1", f"{_UPPER}{{58}}"),
    Format("Aiven password", "AVNS_", f"{_URL_SAFE}{{16,}}"),
    Format("Alibaba Cloud access key", "LTAI", f"{_ALNUM}{{16,20}}", stands_alone=True),
    Format("AWS access key", "(?:AKIA|ASIA|ABIA|ACCA)", f"{_UPPER}{{16}}", stands_alone=True),
    # As the console's CSV file has them. With a name of its own, it is in `named_values`.
    Format("AWS secret key", "", f"{_BASE64}{{40}}", True, label=rf"""AKIA{_UPPER}{{16}}[\s,:;"']{{1,8}}"""),
    Format("Azure storage key", "", "[A-Za-z0-9+/=]{88}", label="AccountKey="),
    Format("Azure shared access key", "", f"{_BASE64}{{43}}=", label="(?:SharedAccessKey|;Secret)="),
    Format(
        "Azure key",
        "",
        f"{_ALNUM}{{52}}JQQJ9[9DH]{_ALNUM}{{26}}(?:{_ALNUM}{{2}}==)?",
        label=_WORD_START,
        mark="JQQJ9",
    ),
    Format(
        "Azure key",
        "",
        rf"{_BASE64}{{33,76}}(?:\+A(?:St|Ba|MC|Rm|Eh|Sb|CR)|ACDb|APIM|AIoT|AzCa|AzSe|AZEG){_BASE64}{{6}}={{0,2}}",
        stands_alone=True,
        mark=rf"(?:\+A(?:St|Ba|MC|Rm|Eh|Sb)|ACDb|APIM|AIoT|AzCa|AZEG){_BASE64}{{6}}=|(?:\+ACR|AzSe)[A-D]{_BASE64}{{5}}\b",
    ),
    Format("Azure Functions key", "", f"{_URL_SAFE}{{44}}AzFu{_URL_SAFE}{{6}}==", mark="AzFu"),
    Format("Microsoft Entra client secret", "", r"[\w~.-]{3}[78]Q~[\w~.-]{31,34}", stands_alone=True, mark="[78]Q~"),
    Format("Cloudflare token", "cf(?:k|ut|at)_", f"{_ALNUM}{{46,}}"),
    Format("Cloudflare origin CA key", r"v1\.0-", f"{_HEX}{{24}}-{_HEX}{{146}}"),
    Format("CockroachDB API key", "CCDB1_", f"{_ALNUM}{{22}}_{_ALNUM}{{40}}"),
    Format("Databricks token", "(?:dapi|dose)", rf"{_HEX}{{32}}(?:-\d\b)?", stands_alone=True),
    Format("DataStax token", "AstraCS:", f"{_ALNUM}{{20,}}(?::{_HEX}{{64}})?"),
    Format("DigitalOcean token", "do[opr]_v1_", f"{_HEX}{{64}}"),
    Format("Doppler token", r"dp\.(?:pt|ct|st|sa|said|scim|audit)\.", rf"(?:[\w-]{{2,35}}\.)?{_ALNUM}{{40,}}"),
    Format("Elastic Cloud API key", "essu_", f"{_URL_SAFE}{{60,}}={{0,2}}"),
    Format("Firebase server key", "", f"AAAA{_URL_SAFE}{{7}}:APA91b{_URL_SAFE}{{130,}}", mark=":APA91b"),
    Format("Fly.io token", "(?:fm[12][ar]?|fo1)_", r"[\w+/-]{43,}={0,2}", stands_alone=True),
    Format("Google API key", "AIza", f"{_URL_SAFE}{{35}}", stands_alone=True),
    Format("Google OAuth client secret", "GOCSPX-", f"{_URL_SAFE}{{28,}}"),
    Format("Google OAuth token", r"ya29\.", rf"(?:[a-z]\.)?{_URL_SAFE}{{50,}}"),
    Format("Google OAuth refresh token", "1//0", f"{_URL_SAFE}{{60,}}", stands_alone=True),
    Format("Heroku API key", "HRKU-", f"{_URL_SAFE}{{36,}}"),
    Format("MongoDB Atlas secret", "mdb_sa_sk_", f"{_URL_SAFE}{{40,}}"),
    Format("Neon API key", "napi_", f"{_ALNUM}{{64}}", stands_alone=True),
    Format("Neon password", "npg_", f"{_ALNUM}{{12}}", stands_alone=True),
    Format("Netlify token", "nf[pcoub]_", f"{_ALNUM}{{36,40}}", stands_alone=True),
    Format("OpenShift token", "sha256~", f"{_URL_SAFE}{{43}}"),
    Format("PlanetScale credential", "pscale_(?:tkn|pw|oauth)_", rf"[\w.-]{{31,}}{_URL_SAFE}"),
    Format("Prefect API key", "pn[ub]_", f"{_ALNUM}{{36}}", stands_alone=True),
    Format("Pulumi token", "pul-", f"{_HEX}{{40}}"),
    Format("Render API key", "rnd_", f"{_ALNUM}{{28}}", stands_alone=True),
    Format("Supabase token", "sbp_", f"(?:oauth_|v0_)?{_LOWER}{{40}}"),
    Format("Supabase secret key", "sb_secret_", f"{_URL_SAFE}{{31,}}"),
    Format("Tailscale key", "tskey-", f"{_URL_SAFE}{{24,}}"),
    Format("Tencent Cloud secret id", "AKID", f"{_ALNUM}{{32}}", stands_alone=True),
    Format("Terraform Cloud token", "", rf"{_ALNUM}{{14}}\.atlasv1\.{_URL_SAFE}{{60,}}", mark=r"\.atlasv1\."),
    Format("Vault token", r"hv[sbr]\.", f"{_URL_SAFE}{{24,}}", stands_alone=True),
    Format("Vercel token", "vc[pikar]_", f"{_URL_SAFE}{{40,}}", stands_alone=True),
    Format("Yandex Cloud API key", "AQVN", f"{_URL_SAFE}{{35,38}}", stands_alone=True),
)

_SERVICES = (
    Format("Adafruit IO key", "aio_", f"{_ALNUM}{{28}}", stands_alone=True),
    Format("Adobe client secret", "p8e-", f"{_URL_SAFE}{{32}}", stands_alone=True),
    Format("Aikido token", "AIK_(?:CI|SECRET)_", f"{_ALNUM}{{20,}}"),
    Format("Airtable token", "", rf"pat{_ALNUM}{{14}}\.{_HEX}{{64}}", mark=rf"pat{_ALNUM}{{14}}\.{_HEX}{{4}}"),
    Format("Apify token", "apify_api_", f"{_ALNUM}{{34,}}"),
    Format("Asaas API key", r"\$aact_prod_", r"[\w+/:=-]{40,}"),
    Format("Brave Search API key", "BSA", f"{_URL_SAFE}{{28}}", stands_alone=True),
    Format("Brevo API key", "x(?:key|smtp)sib-", f"{_ANY_HEX}{{64}}-{_ALNUM}{{16}}"),
    Format("Canva client secret", "cnvca", f"{_URL_SAFE}{{51}}"),
    Format("Cloudsmith API key", "csa_", f"{_ALNUM}{{36}}", stands_alone=True),
    Format("Contentful token", "CFPAT-", f"{_URL_SAFE}{{40,}}"),
    Format(
        "Discord bot token",
        "",
        rf"[MNO]{_URL_SAFE}{{23,25}}\.{_URL_SAFE}{{6}}\.{_URL_SAFE}{{27,}}",
        stands_alone=True,
        label=_WORD_START,
        mark=DISCORD_MARK,
    ),
    Format("Discord webhook", "", f"{_URL_SAFE}{{60,}}", label=r"discord(?:app)?\.com/api/webhooks/\d+/"),
    Format("Docker Swarm key", "SWMKEY-1-", f"{_BASE64}{{43}}"),
    Format("Dropbox token", r"sl\.(?:u\.)?", f"{_URL_SAFE}{{130,}}", stands_alone=True),
    Format("Duffel token", "duffel_live_", f"{_URL_SAFE}{{43}}"),
    Format("Dynatrace token", r"dt0[cs]\d\d\.", rf"{_ALNUM}{{8,24}}\.{_ALNUM}{{64}}"),
    Format("EasyPost API key", "EZAK", f"{_ALNUM}{{54}}", stands_alone=True),
    Format("Figma token", "fig[du]_", f"{_URL_SAFE}{{38,}}", stands_alone=True),
    Format("Flutterwave secret key", "FLWSECK-", f"{_LOWER}{{32}}-(?:{_LOWER}+-)?X"),
    Format("Frame.io token", "fio-u-", f"{_URL_SAFE}{{64}}"),
    Format("Grafana API key", "eyJrIjoi", f"{_BASE64}{{60,}}={{0,2}}"),
    Format("Grafana Cloud token", "glc_", f"{_BASE64}{{40,}}={{0,2}}", stands_alone=True),
    Format("Grafana service token", "glsa_", f"{_ALNUM}{{32}}_{_ANY_HEX}{{8}}"),
    Format("HubSpot token", r"pat-(?:na|eu|ap)\d-", _UUID),
    Format("Infracost API key", "ico-", f"{_ALNUM}{{32}}", stands_alone=True),
    Format("Ionic token", "ion_", f"{_ALNUM}{{42}}", stands_alone=True),
    Format("Linear API key", "lin_(?:api|oauth)_", f"{_ALNUM}{{40,}}"),
    Format("Mailchimp API key", "", rf"{_HEX}{{32}}-us\d{{1,2}}", stands_alone=True, mark=r"-us\d"),
    Format("MailerSend token", r"mlsn\.", f"{_ALNUM}{{30,}}"),
    Format("Mailgun API key", "key-", f"{_HEX}{{32}}", stands_alone=True, context=r"mail.?gun|\bmg_"),
    Format("Mapbox secret token", r"sk\.eyJ", rf"{_URL_SAFE}{{40,}}\.{_URL_SAFE}{{22}}"),
    Format("Mem0 API key", "m0-", f"{_ALNUM}{{40}}", stands_alone=True),
    Format("Mercury token", "mercury_production_", r"\w{40,}"),
    Format("Mergify key", "mergify_application_key_", f"{_URL_SAFE}{{40,}}"),
    Format("Meta access token", "EAA[B-Z]", f"{_ALNUM}{{100,400}}", stands_alone=True),
    Format("Microsoft Teams webhook", "", f"{_HEX}{{32}}/{_UUID}", label="/IncomingWebhook/"),
    Format("New Relic key", "NR(?:AK|AA|II|IQ)-", f"{_URL_SAFE}{{27,}}"),
    Format("Notion token", "ntn_", f"{_ALNUM}{{40,}}", stands_alone=True),
    Format("Notion token", "secret_", f"{_ALNUM}{{43}}", stands_alone=True),
    Format("Nylas API key", "nyk_", r"\w{60,}"),
    Format("OneSignal API key", "os_v2_(?:app|org)_", f"{_LOWER}{{80,}}"),
    Format("Onfido token", r"api_live(?:_ca|_us)?\.", r"[\w.-]{31,}\w"),
    Format("Paddle API key", "pdl_live_apikey_", r"\w{50,}"),
    Format("Persona API key", "persona_production_", f"{_URL_SAFE}{{32,}}"),
    Format("Pinterest token", "pin[ar]_", f"{_UPPER}{{60,}}", stands_alone=True),
    Format("Polar token", "polar_(?:oat|pat|at)_", f"{_URL_SAFE}{{30,}}"),
    Format("PostHog personal key", "phx_", f"{_URL_SAFE}{{40,}}", stands_alone=True),
    Format("Postman collection key", "PMAT-", f"{_ALNUM}{{26}}"),
    Format("Ramp client secret", "ramp_sec_", f"{_ALNUM}{{48}}"),
    Format("ReadMe API key", "rdme_", f"{_LOWER}{{70}}"),
    Format("Resend API key", "re_", f"{_ALNUM}{{8}}_{_ALNUM}{{24}}", True, mark=f"re_{_ALNUM}{{8}}_{_ALNUM}{{12}}"),
    Format("Rootly API key", "rootly_", f"{_HEX}{{64}}"),
    Format("Salesforce token", "00D", rf"{_ALNUM}{{12}}![\w.]{{80,}}", stands_alone=True),
    Format("Samsara token", "samsara_api_", f"{_ALNUM}{{26,}}"),
    Format("Scalingo token", "tk-us-", f"{_URL_SAFE}{{48}}"),
    Format("Segment token", "sgp_", f"{_ALNUM}{{64}}"),
    Format("SendGrid API key", r"SG\.", rf"{_URL_SAFE}{{22}}\.{_URL_SAFE}{{43}}"),
    Format("Sentry organisation token", "sntrys_", r"[\w+/=-]{60,}"),
    Format("Sentry token", "sntry[uai]_", f"{_HEX}{{64}}"),
    Format("Shippo token", "shippo_live_", f"{_ANY_HEX}{{40}}"),
    Format("Shopify token", "shp(?:at|ca|pa|ss)_", f"{_ANY_HEX}{{32}}"),
    Format("Slack app token", "xapp-", rf"\d-{_ALNUM}+-\d+-{_ALNUM}{{32,}}"),
    Format("Slack session cookie", "xoxd-", r"[\w+/%-]{80,}={0,2}"),
    Format("Slack token", r"(?:xoxe\.)?xox[abceoprs]-", rf"(?:\d+-)+{_ALNUM}{{16,}}", mark=r"xox.-\d"),
    Format(
        "Slack webhook",
        "",
        f"{_ALNUM}{{20,}}",
        label=r"hooks\.slack\.com\\?/(?:services|workflows|triggers)\\?/(?:\w+\\?/){2,3}",
        mark=r"hooks\.slack\.com",
    ),
    Format("Square token", "sq0(?:csp|atp)-", f"{_URL_SAFE}{{22,}}"),
    Format("Square token", "EAAA", f"{_URL_SAFE}{{60}}", stands_alone=True),
    Format("Stripe live key", "[rs]k_(?:live|prod|org_live)_", f"{_ALNUM}{{16,}}"),
    Format("Stripe webhook secret", "whsec_", f"{_BASE64}{{32,}}={{0,2}}"),
    Format("Telegram bot token", "", rf"\d{{8,10}}:AA{_URL_SAFE}{{33}}", mark=r"\d:AA"),
    Format("Twilio API key", "SK", f"{_ANY_HEX}{{32}}", stands_alone=True),
    Format(
        "Twilio auth token",
        "",
        f"{_HEX}{{32}}",
        True,
        label=rf"""AC{_HEX}{{32}}[\s,:"'\\]{{1,12}}""",
        mark=f"AC{_HEX}{{12}}",
    ),
    Format("Typeform token", "tfp_", r"\w{50,}", stands_alone=True),
    Format("Unkey root key", "unkey_", f"{_ALNUM}{{20,32}}", stands_alone=True),
    Format("UpCloud token", "ucat_", f"{_ALNUM}{{24,32}}", stands_alone=True),
    Format("Val Town token", "vtwn_", f"{_ALNUM}{{20,}}"),
    Format("WakaTime API key", "waka_", _UUID),
    Format("Xendit secret key", "xnd_production_", f"{_ALNUM}{{50,}}"),
    Format("Zuplo API key", "zpka_", f"{_LOWER}{{32}}_{_HEX}{{8}}"),
)

# Most of these in source code are expired, public or for a sandbox.
_OFTEN_HARMLESS = (
    Format("JSON Web Token", "eyJ", rf"{_URL_SAFE}{{8,}}\.eyJ[\w.-]{{8,}}", blocks=False),
    Format("Stripe test key", "[rs]k_test_", f"{_ALNUM}{{24,}}", blocks=False),
)

FORMATS = (*_MODELS, *_CODE_AND_PACKAGES, *_CLOUDS, *_SERVICES, *_OFTEN_HARMLESS)
