"""The parameters of the model's tools, as JSON schemas."""

from typing import Any

from gate.pull_requests.shared.agent import number_parameter, text_parameter


def listing(description: str, items: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "description": description, "items": items}


def _object(required: list[str], **properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": required}


def _pairs(description: str) -> dict[str, Any]:
    return {"type": "object", "description": description, "additionalProperties": {"type": "string"}}


TEXT = {"type": "string"}
_STEP_IDS = listing("Ids of recorded steps.", {"type": "integer"})
_STEP = _object(
    [],
    run=text_parameter("A bash command, with -e and pipefail, at the top of the checkout."),
    request=text_parameter("To the started server, such as `POST /items`. Redirects are not followed."),
    visit=text_parameter("A path on the started server, to open in Chromium."),
    click=text_parameter('A Playwright selector, such as `#save` or `role=button[name="Save"]`.'),
    fill=text_parameter("The selector of a field or a list, to set to `value`."),
    press=text_parameter("A key, such as `Enter`."),
    value=TEXT,
    body=text_parameter("The request's body."),
    headers=_pairs("The request's headers."),
    timeout=number_parameter("In seconds."),
    exit=number_parameter("The expected exit status. Default 0."),
    status=number_parameter("The expected HTTP status. Default: any under 400."),
    contains=listing("Expected in the output, the response's body, or the page's text.", TEXT),
    lacks=listing("Must not be there.", TEXT),
    equals=text_parameter("The whole text, but for space at its ends."),
    matches=text_parameter("An RE2 pattern to find."),
    json=text_parameter("JSON that the output must hold. Its objects may have further keys."),
    has_headers=_pairs("Response headers, each with text that it must contain."),
    within=text_parameter("A selector: read only this part of the page."),
    clean_console={"type": "boolean", "description": "Expect no error in the browser's console."},
    save=_pairs("Names, each with a pattern whose first group later steps can use as ${NAME}."),
)

SCENARIO = {
    "steps": listing("In order. Each has exactly one of run, request, visit, click, fill and press.", _STEP),
    "start": text_parameter("A command that starts the server on $PORT. Requests and pages need it."),
    "port": number_parameter("Only for a server that cannot take $PORT."),
    "ready": text_parameter("A path that answers once the server is ready. Default: wait for the port."),
}
SETUP = {
    "commands": listing("Shell commands, in order. Empty if nothing needs installing.", TEXT),
    "env": _pairs("Variables, for these commands and for every scenario."),
}
CLAIMS = {
    "claims": listing(
        "Added to those already listed.",
        _object(["text", "kind"], text=text_parameter("One sentence."), kind=text_parameter("", "change", "unchanged")),
    )
}
FINISH = {
    "summary": text_parameter("Two sentences at most: does the change do what it is for?"),
    "claims": listing(
        "One for each claim that you listed.",
        _object(
            ["claim", "result"],
            claim=number_parameter("Its number."),
            result=text_parameter("`unknown` if you could not check it.", "holds", "fails", "unknown"),
            steps=_STEP_IDS,
            note=text_parameter("For `unknown`: what you tried, and what stood in the way."),
        ),
    ),
    "issues": listing(
        "Faults that you saw, beyond the scenarios that failed.",
        _object(
            ["severity", "text", "steps"],
            severity=text_parameter("", "blocker", "issue", "minor"),
            text=TEXT,
            steps=_STEP_IDS,
        ),
    ),
}
