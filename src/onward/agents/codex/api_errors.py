"""The model service's errors, which Codex passes on as the JSON that it received."""

import json


def readable(error: str) -> str:
    """Return the error with its JSON body replaced by the message, code and parameter in that."""
    before, brace, rest = error.partition("{")
    try:
        body, end = json.JSONDecoder().raw_decode(brace + rest)
    except (ValueError, RecursionError):
        return error
    inner = body.get("error")
    fields = inner if isinstance(inner, dict) else body
    texts = (fields.get("message"), fields.get("detail"), inner)
    message = next((each for each in texts if each and isinstance(each, str)), "")
    details = ", ".join(str(fields[key]) for key in ("code", "param") if fields.get(key))
    said = f"{message} ({details})" if message and details else message or details
    return before + said + (brace + rest)[end:] if said else error
