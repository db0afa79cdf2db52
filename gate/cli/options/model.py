"""The options by which `review` and `qa` choose a model, and limit it."""

from gate.cli.options import OptionalValue, option, option_group
from gate.cli.options.values import not_negative, positive
from gate.pull_requests.shared.model_choice import ModelChoice
from gate.system.llm.catalogue import DEFAULT_MODEL

model_options = option_group(
    "model",
    ModelChoice,
    OptionalValue(
        ["--model", "name"],
        alone=DEFAULT_MODEL,
        metavar="[NAME]",
        help=f"as litellm names it (default: LLM_MODEL, then {DEFAULT_MODEL})",
    ),
    option("--base-url", metavar="URL", help="where it is served (default: LLM_BASE_URL)"),
    option("--no-model", is_flag=True, help="call no model, whatever the environment says"),
    option("--price", metavar="DOLLARS", type=not_negative(float), help="for a million tokens, if litellm has none"),
    option("--max-budget", metavar="DOLLARS", type=positive(float), help="stop with a partial result at this cost"),
    option("--timeout-minutes", metavar="N", type=positive(float), help="or after this time"),
    option("--max-iterations", metavar="N", type=positive(int), help="or after this many calls to the model"),
    option("--max-answer-tokens", metavar="N", type=positive(int), help="in one answer, with its thinking"),
    title="The model",
    note="The key is read from LLM_API_KEY. No model is called unless a model, a base URL or that key is given.",
)
