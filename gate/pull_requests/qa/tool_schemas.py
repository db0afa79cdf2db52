"""The parameters of the model's tools. One definition gives both the JSON schema that it sees and the check."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from gate.pull_requests.qa.record import Severity
from gate.pull_requests.qa.scenario import Scenario, Setup
from gate.pull_requests.qa.scenario_files import well_formed
from gate.pull_requests.shared.agent import Refused

Parameters = dict[str, dict[str, Any]]
_ANY_CASE = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)
_Number = Annotated[int, Field(strict=True, ge=1)]
_StepIds = Annotated[tuple[_Number, ...], Field(description="Ids of recorded steps.")]
# Some providers refuse a schema with any other keyword.
_PORTABLE_KEYWORDS = ("type", "description", "enum", "required")


class _Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def read(cls, arguments: dict[str, object]) -> Self:
        try:
            return cls.model_validate(well_formed(arguments))
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            raise Refused(f"`{key}`: {first['msg']}.") from None

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, given: object) -> object:
        """Models send null for what they mean to leave out, and do not always keep a key's case."""
        if not isinstance(given, dict):
            return given
        return {key.lower(): value for key, value in given.items() if value is not None}


class NewClaim(_Arguments):
    text: str = Field(description="One sentence.")
    kind: Annotated[Literal["change", "unchanged"], _ANY_CASE]


class ListClaims(_Arguments):
    claims: list[NewClaim] = Field(description="Added to those already listed.")


class ClaimResult(_Arguments):
    claim: _Number = Field(description="Its number.")
    result: Annotated[Literal["holds", "fails", "unknown"], _ANY_CASE] = Field(
        description="`unknown` if you could not check it."
    )
    steps: _StepIds = ()
    note: str = Field(default="", description="For `unknown`: what you tried, and what stood in the way.")


class Fault(_Arguments):
    # A model is asked for the steps. If it cites none, the report shows the fault as unverified.
    model_config = ConfigDict(json_schema_extra={"required": ["severity", "text", "steps"]})

    severity: Annotated[Severity, _ANY_CASE]
    text: str
    steps: _StepIds = ()


class Finish(_Arguments):
    summary: str = Field(description="Two sentences at most: does the change do what it is for?")
    claims: list[ClaimResult] = Field(description="One for each claim that you listed.")
    issues: list[Fault] = Field(default=[], description="Faults that you saw, beyond the scenarios that failed.")


def _parameters(kind: type) -> Parameters:
    schema = TypeAdapter[Any](kind).json_schema()
    properties: Parameters = _portable(schema, schema.get("$defs", {}))["properties"]
    return properties


def _portable(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """With no references and no unions, which not every provider takes."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]] | {"description": ""}
    if "anyOf" in schema:  # Only `X | None` occurs.
        schema = schema["anyOf"][0] | schema
    result = {key: schema[key] for key in _PORTABLE_KEYWORDS if schema.get(key)}
    for key in ("items", "additionalProperties"):
        if schema.get(key):
            result[key] = _portable(schema[key], definitions)
    if "properties" in schema:
        result["properties"] = {name: _portable(each, definitions) for name, each in schema["properties"].items()}
    return result


def _described(parameters: Parameters) -> Parameters:
    return {name: schema for name, schema in parameters.items() if "description" in schema}


def _scenario_parameters() -> Parameters:
    parameters = _described(_parameters(Scenario))
    step = parameters["steps"]["items"]
    step["properties"] = _described(step["properties"])
    return parameters


CLAIMS = _parameters(ListClaims)
FINISH = _parameters(Finish)
# These two are checked by the reader of scenario files, so that what a model ran can be saved as one.
SETUP = _parameters(Setup)
SCENARIO = _scenario_parameters()
