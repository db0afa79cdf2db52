"""GitHub's published schemas, which hold both the stand-in and our client to the real API."""

import json
import re
from functools import cache
from urllib.parse import unquote

import graphql
from jsonschema import Draft7Validator
from jsonschema.exceptions import best_match

_PLACEHOLDERS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}


@cache
def graphql_schema(folder):
    published = json.loads((folder / "schema.json").read_bytes())
    return graphql.build_client_schema(published.get("data", published), assume_valid=True)


@cache
def rest_schema(folder):
    return RestSchema(json.loads((folder / "api.github.com.json").read_bytes()))


class RestSchema:
    def __init__(self, description):
        self._description = description
        self._named = {}
        self._operations = {
            operation["operationId"]: (method.upper(), template, operation)
            for template, methods in description["paths"].items()
            for method, operation in methods.items()
        }

    def find(self, operation_ids, method, path):
        """The operation among these that the request is for, and its path's parameters."""
        for name in operation_ids:
            expected, template, _ = self._operations[name]
            pattern = re.sub(r"\{(\w+(?:_number|_id))\}", r"(?P<\1>[0-9]+)", template)
            pattern = re.sub(r"\{ref\}$", "(?P<ref>.+)", pattern)  # A ref's slashes are not escaped.
            if method == expected and (found := re.fullmatch(re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", pattern), path)):
                values = found.groupdict().items()
                return name, {
                    key: int(text) if key.endswith(("_number", "_id")) else unquote(text) for key, text in values
                }
        return None, {}

    def check_request(self, name, query, body):
        operation = self._operations[name][2]
        declared = {each["name"]: each for each in self._plain(operation.get("parameters", []))}
        for key, text in query.items():
            assert key in declared, f"it has no parameter {key}"
            _validate(declared[key]["schema"], int(text) if text.isdigit() else text)
        if body is not None or operation.get("requestBody", {}).get("required"):
            schema = self._plain(operation["requestBody"]["content"]["application/json"]["schema"])
            _completed(schema, body)
            _validate(schema, body)

    def reply(self, name, status, values):
        """`values`, with a placeholder for each required field that no test needs."""
        responses = self._operations[name][2]["responses"]
        if status >= 400 and str(status) not in responses:  # Refusals of access and faults are not listed per call.
            response = self._description["components"]["responses"]["forbidden"]
        else:
            response = responses[str(status)]
        schema = self._plain(response).get("content", {}).get("application/json", {}).get("schema")
        if schema is None:
            assert values is None or status >= 400, "it has no body"
            return values
        whole = _completed(schema, values)
        _validate(schema, whole)
        return whole

    def _plain(self, node):
        """As JSON Schema, which has no `nullable`, with references resolved."""
        if isinstance(node, list):
            return [self._plain(each) for each in node]
        if not isinstance(node, dict):
            return node
        if reference := node.get("$ref"):
            if reference not in self._named:
                _, _, section, name = reference.split("/")
                self._named[reference] = self._plain(self._description["components"][section][name])
            return self._named[reference]
        plain = {key: self._plain(value) for key, value in node.items() if key not in ("example", "examples")}
        return {"anyOf": [plain | {"nullable": False}, {"type": "null"}]} if plain.get("nullable") is True else plain


def _validate(schema, value):
    error = best_match(Draft7Validator(schema).iter_errors(value))
    assert error is None, f"{error.json_path}: {error.message[:300]}"


def _completed(schema, value):
    """Also refuses a field that the schema lacks, which is how a misspelt name would pass."""
    if value is None:
        return None
    if "allOf" in schema:
        return _completed(schema["allOf"][0], value)
    if "properties" not in schema and (choices := schema.get("anyOf") or schema.get("oneOf")):
        kind = {dict: "object", list: "array"}.get(type(value))
        fitting = [each for each in choices if each.get("type", kind) == kind and each.get("maxProperties") != 0]
        named = [each for each in fitting if kind == "object" and set(value) <= set(each.get("properties", ()))]
        return _completed((named or fitting)[0], value) if fitting else value
    if isinstance(value, list):
        return [_completed(schema["items"], each) for each in value]
    if not isinstance(value, dict) or "properties" not in schema:
        return value
    fields = schema["properties"]
    assert set(value) <= set(fields), f"it has no field {set(value) - set(fields)}"
    fields = {key: {"type": "string"} for key in schema.get("required", ())} | fields  # Some are only named.
    missing = {key: _placeholder(fields[key]) for key in schema.get("required", ()) if key not in value}
    return {key: _completed(fields[key], each) for key, each in (missing | value).items()}


def _placeholder(schema):
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return None if {"type": "null"} in choices else _placeholder(choices[0])
    return schema["enum"][0] if "enum" in schema else _PLACEHOLDERS[schema.get("type", "object")]
