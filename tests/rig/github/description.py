"""GitHub's OpenAPI description, as the judge of requests and answers."""

import functools
import json
from pathlib import Path

import jsonschema

DESCRIPTION = Path(__file__).parents[3] / ".tools/github-description/api.json"
# GitHub's manual gives these for every endpoint, and the description only for some.
_ANYWHERE = {301, 304, 307, 401, 403, 404, 429}
_UNDESCRIBED = {("POST", "/repos/{owner}/{repo}/statuses/{sha}", 422)}
_BLANKS = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}


@functools.cache
def _whole():
    return json.loads(DESCRIPTION.read_bytes())


def _linked(node, names=False):
    """Returns the node with each `$ref` replaced by what it names."""
    if isinstance(node, list):
        return [_linked(each) for each in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node and not names:
        return _component(node["$ref"])
    return {key: _linked(value, key == "properties" and not names) for key, value in node.items()}


@functools.cache
def _component(reference):
    kind, name = reference.split("/")[2:]
    return _linked(_whole()["components"][kind][name])


def _or_null(keyword):
    """Teaches a keyword OpenAPI's `nullable`, which is not JSON Schema."""
    check = jsonschema.Draft4Validator.VALIDATORS[keyword]

    def checked(validator, wanted, value, schema):
        if value is not None or not schema.get("nullable"):
            yield from check(validator, wanted, value, schema)

    return checked


_Validator = jsonschema.validators.extend(
    jsonschema.Draft4Validator,
    {keyword: _or_null(keyword) for keyword in ("type", "enum", "allOf", "anyOf", "oneOf")},
)


def _misfits(schema, value):
    errors = _Validator(schema).iter_errors(value)
    found = [f"{error.json_path}: {error.message[-200:]}" for error in errors]
    return found + [f"{name} is not described" for name in _unknown_fields(schema, value)]


def _unknown_fields(schema, value, path="$"):
    """The description allows any extra field, but one here is a typing error or an invention."""
    if isinstance(value, list) and "items" in schema:
        for each in value:
            yield from _unknown_fields(schema["items"], each, f"{path}[]")
    elif isinstance(value, dict) and (known := schema.get("properties")):
        for name, each in value.items():
            if name in known:
                yield from _unknown_fields(known[name], each, f"{path}.{name}")
            elif not (schema.get("additionalProperties") or name in schema.get("required", ())):
                yield f"{path}.{name}"


def _completed(schema, value):
    if isinstance(value, list):
        return [_completed(schema.get("items", {}), each) for each in value]
    if not isinstance(value, dict):
        return value
    for part in schema.get("allOf", ()):
        value = _completed(part, value)
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        tries = ((each, _completed(each, value)) for each in choices)
        value = next((made for each, made in tries if not _misfits(each, made)), value)
    known = schema.get("properties", {})
    blanks = {name: _blank(known.get(name, {})) for name in schema.get("required", ())}
    return {name: _completed(known.get(name, {}), each) for name, each in (blanks | value).items()}


def _blank(schema):
    if schema.get("nullable"):
        return None
    return schema["enum"][0] if "enum" in schema else _BLANKS[schema.get("type", "object")]


def _json_schema(described):
    return described.get("content", {}).get("application/json", {}).get("schema")


def _typed(text, schema):
    if schema.get("type") == "integer" and text.isdecimal():
        return int(text)
    return {"true": True, "false": False}.get(text, text) if schema["type"] == "boolean" else text


class Operation:
    """One method on one path, such as GET /repos/{owner}/{repo}/issues."""

    def __init__(self, method, template):
        self._key, self._fitting = (method, template), set()
        self._described = _linked(_whole()["paths"][template][method.lower()])

    def request_misfits(self, query, body):
        parameters = self._described.get("parameters", ())
        known = {each["name"]: each["schema"] for each in parameters if each["in"] == "query"}
        found = [f"?{name} is not described" for name in query if name not in known]
        for name in query.keys() & known.keys():
            misfits = _misfits(known[name], _typed(query[name], known[name]))
            found += (f"?{name}: {each}" for each in misfits)
        wanted = self._described.get("requestBody", {})
        if body is None:
            return found + ["it needs a body"] * wanted.get("required", False)
        return found + (_misfits(_json_schema(wanted), body) if wanted else ["it takes no body"])

    def completed(self, status, body):
        """Returns the answer with a blank in each required field that it leaves out."""
        return _completed(self._answer_schema(status) or {}, body)

    def answer_misfits(self, status, content):
        if str(status) not in self._described["responses"]:
            is_known = status in _ANYWHERE or (*self._key, status) in _UNDESCRIBED
            return [] if is_known else [f"the status {status} is not described"]
        if not (schema := self._answer_schema(status)) or (status, content) in self._fitting:
            return []
        if not (found := _misfits(schema, json.loads(content or "null"))):
            self._fitting.add((status, content))
        return found

    def _answer_schema(self, status):
        return _json_schema(self._described["responses"].get(str(status), {}))


operation = functools.cache(Operation)
