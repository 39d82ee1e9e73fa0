"""A Pi entry with every text replaced by its size and hash. Only the fields named here reach a journal."""

from typing import Any

from pi_ledger.capture.vault import Vault
from pi_ledger.model.failure import failure_cause
from pi_ledger.model.payload import text_within
from pi_ledger.model.plan import PLAN_ENTRY

Json = dict[str, Any]

_ENTRY_FIELDS = (
    "type id parentId timestamp kind provider model modelId thinkingLevel firstKeptEntryId targetId customType"
)
_MESSAGE_FIELDS = (
    "role timestamp api provider model responseModel stopReason thinkingLevel toolCallId toolName isError "
    "excludeFromContext customType"
)
_USAGE_FIELDS = "input output cacheRead cacheWrite cacheWrite1h reasoning totalTokens turns total"


def _pick(source: Json, names: str) -> Json:
    return {name: source[name] for name in names.split() if isinstance(source.get(name), str | int | float)}


def _objects(value: Any) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _usage(source: Json) -> Json:
    def numbers(value: Json) -> Json:
        return {name: n for name, n in _pick(value, _USAGE_FIELDS).items() if not isinstance(n, str)}

    usage = source.get("usage")
    if not isinstance(usage, dict):
        return {}
    cost = usage.get("cost")
    return {"usage": {**numbers(usage), "cost": numbers(cost if isinstance(cost, dict) else {"total": cost})}}


class Skeletons:
    def __init__(self, vault: Vault) -> None:
        self._vault = vault

    def entry(self, entry: Json) -> Json:
        bones = {**_pick(entry, _ENTRY_FIELDS), **_usage(entry), **self._texts(entry, "summary")}
        for key in ("message", "systemMessage"):
            if isinstance(entry.get(key), dict):
                bones[key] = self._message(entry[key])
        if entry.get("type") == "custom_message":
            bones["content"] = self._content(entry.get("content"))
        if entry.get("customType") == PLAN_ENTRY and isinstance(entry.get("data"), dict):
            bones["data"] = self._plan(entry["data"])
        replacement = entry.get("replacement")
        if replacement is not None:
            bones["replacement"] = self._content(
                replacement.get("content") if isinstance(replacement, dict) else replacement
            )
        return bones

    def _plan(self, plan: Json) -> Json:
        bones = _pick(plan, "version reason mode frontier hiddenTokens lift rejectedBy")
        for part in {"stubs", "retired", "rewrites"} & plan.keys():
            bones[part] = {key: text and self._vault.withhold(text) for key, text in plan[part].items()}
        return bones

    def _texts(self, source: Json, *names: str) -> Json:
        return {name: self._vault.withhold(source[name]) for name in names if isinstance(source.get(name), str)}

    def _message(self, message: Json) -> Json:
        bones = {**_pick(message, _MESSAGE_FIELDS), **_usage(message), "content": self._content(message.get("content"))}
        bones |= self._texts(message, "errorMessage", "command", "output", "summary")
        if message.get("isError"):
            bones["cause"] = failure_cause(text_within(message.get("content")))
        if isinstance(message.get("sections"), dict):
            bones["sections"] = {
                **dict.fromkeys(message["sections"]),
                **self._texts(message["sections"], *message["sections"]),
            }
        if added := _objects(message.get("toolsAdded")):
            bones["toolsAdded"] = [
                {**_pick(tool, "name"), "withheld": self._vault.withhold_json(tool)} for tool in added
            ]
        if removed := _objects(message.get("toolsRemoved")):
            bones["toolsRemoved"] = [_pick(tool, "name") for tool in removed]
        if isinstance(message.get("nestedCalls"), dict):
            bones["nestedCalls"] = {
                "calls": [_pick(c, "id name status") for c in _objects(message["nestedCalls"].get("calls"))]
            }
        details = message.get("details")
        results = _objects(details.get("results")) if isinstance(details, dict) else []
        children = [self._child(result) for result in results if "agent" in result or "usage" in result]
        if children and isinstance(details, dict):
            mode = details.get("mode")
            bones["details"] = {"mode": mode if mode in ("parallel", "chain") else "single", "results": children}
        return bones

    def _child(self, result: Json) -> Json:
        messages = [self._message(message) for message in _objects(result.get("messages"))]
        return {
            "agent": None,
            **_pick(result, "agent model exitCode stopReason"),
            **_usage(result),
            "messages": messages,
        }

    def _content(self, content: Any) -> list[Json]:
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) and content else _objects(content)
        return [self._block(block) for block in blocks]

    def _block(self, block: Json) -> Json:
        if block.get("type") == "toolCall":
            return {**_pick(block, "type id name"), "withheld": self._vault.withhold_json(block.get("arguments"))}
        return {**_pick(block, "type"), **self._texts(block, "text", "thinking", "data")}
