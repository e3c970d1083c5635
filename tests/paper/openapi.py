"""Checks requests and replies against OpenAPI 3.0 files."""

import json
import re
from functools import cache

from jsonschema import Draft4Validator, FormatChecker

# The trading spec lists neither, though Alpaca's docs describe both for every endpoint.
UNLISTED_STATUSES = (401, 404, 429, 500, 504)


class Specs:
    def __init__(self, folder):
        self.documents = [json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))]
        assert self.documents, f"{folder} holds no spec"
        self.checked = set()
        self._valid = set()

    def _inline(self, document, node, depth=0):
        """References resolved, and `nullable` as JSON Schema says it."""
        if isinstance(node, list):
            return [self._inline(document, item, depth) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            target = document
            for part in node["$ref"].split("/")[1:]:
                target = target[part]
            return self._inline(document, target, depth + 1) if depth < 8 else {}
        inlined = {key: self._inline(document, value, depth) for key, value in node.items() if "example" not in key}
        return {"anyOf": [{"type": "null"}, inlined]} if inlined.pop("nullable", None) is True else inlined

    @cache  # noqa: B019
    def _operation(self, method, path):
        for document in self.documents:
            if path in document["paths"]:
                return self._inline(document, document["paths"][path][method.lower()])
        raise AssertionError(f"{path} is in no spec")

    def _validate(self, value, schema, where):
        if schema.get("type") == "array" and isinstance(value, list):
            for item in value:
                self._validate(item, schema["items"], where)
        elif (key := (where, json.dumps(value))) not in self._valid:
            Draft4Validator(schema, format_checker=FormatChecker()).validate(value)
            self._valid.add(key)

    def check(self, method, path, query, body, status, reply):
        path = re.sub(r"^/v2/orders/.*", "/v2/orders/{order_id}", path)
        operation = self._operation(method, path)
        parameters = {item["name"]: item for item in operation.get("parameters", []) if item["in"] == "query"}
        assert {name for name, item in parameters.items() if item.get("required")} <= query.keys() <= parameters.keys()
        for name, text in query.items():
            schema = parameters[name]["schema"]
            self._validate(int(text) if schema.get("type") == "integer" else text, schema, (path, name))
        if body is not None:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            self._validate(body, schema | {"additionalProperties": False}, (path, "body"))
        assert str(status) in operation["responses"] or status in UNLISTED_STATUSES
        if status == 200:
            self._validate(
                reply, operation["responses"]["200"]["content"]["application/json"]["schema"], (method, path)
            )
        self.checked.add((method, path))
