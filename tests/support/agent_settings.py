"""The `loop` options and variables that point each real agent at loopback, with telemetry and updates off."""

import json
from pathlib import Path

OPENCODE_OFFLINE = {"npm_config_offline": "true"} | {
    f"OPENCODE_DISABLE_{name}": "true" for name in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
}


def claude_code(repo, url):
    switches = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY", "IS_SANDBOX")
    return [], {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "unused", **dict.fromkeys(switches, "1")}


def codex(repo, url):
    home = Path(repo.env["HOME"], ".codex")
    home.mkdir()
    (home / "config.toml").write_text(
        'model = "scripted"\nmodel_provider = "local"\ncheck_for_update_on_startup = false\n'
        "analytics.enabled = false\nfeedback.enabled = false\nfeatures.plugins = false\nfeatures.apps = false\n"
        f'[model_providers.local]\nname = "local"\nbase_url = "{url}/v1"\nenv_key = "LOCAL_KEY"\n'
        f'[projects."{repo.path}"]\ntrust_level = "trusted"\n'
    )
    return ["--agent-args=--sandbox danger-full-access"], {"LOCAL_KEY": "unused"}


def opencode(repo, url):
    model = {"cost": {"input": 3, "output": 15}}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{url}/v1"}, "models": {"m": model}}
    config = {"provider": {"local": provider}, "enabled_providers": ["local"], "share": "disabled"}
    return ["--model", "local/m"], OPENCODE_OFFLINE | {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}


def gemini(repo, url):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "tools": {"useRipgrep": False},
    }
    repo.write({"../home/.gemini/settings.json": json.dumps(settings)})
    return [], {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "unused", "GEMINI_CLI_TRUST_WORKSPACE": "true"}


def through_litellm(repo, url):
    env = {"OPENAI_API_BASE": f"{url}/v1", "OPENAI_API_KEY": "unused", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    return ["--model", "openai/gpt-4o"], env


def aider(repo, url):
    # Without a fresh copy of litellm's price list, it would download one.
    cache = Path(repo.env["HOME"], ".aider/caches")
    cache.mkdir(parents=True)
    (cache / "model_prices_and_context_window.json").write_text('{"none": {}}')
    options, env = through_litellm(repo, url)
    return [*options, "--agent-args=--edit-format whole --map-tokens 0 cart.py test_cart.py"], env


def openhands(repo, url):
    env = {"LLM_BASE_URL": f"{url}/v1", "LLM_API_KEY": "unused", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    # It would clone its public skills.
    return ["--model", "openai/gpt-4o"], env | {"GIT_ALLOW_PROTOCOL": "file", "OPENHANDS_SUPPRESS_BANNER": "1"}
