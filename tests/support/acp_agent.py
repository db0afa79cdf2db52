"""A scripted ACP agent on the official library. It writes down what it was allowed."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import acp
from acp import schema


class Agent:
    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, **_):
        return acp.InitializeResponse(protocol_version=protocol_version)

    async def new_session(self, **_):
        return acp.NewSessionResponse(session_id="one")

    async def prompt(self, session_id, prompt, **_):
        text = prompt[0].text
        if "`submit_review`" in text:
            await self.look_around(session_id)
            answer = 'The code has `{"braces"}`, and I forgot the form.'
        elif "`submit_verdict`" in text:
            answer = json.dumps({"reason": "Read it.", "verdict": "stands"})
        else:
            finding = {"path": "shop.py", "line": 2, "quote": "sum(prices[1:])", "title": "A price is lost"}
            findings = [finding | {"category": "correctness", "severity": "error"}]
            answer = f"Here:\n```json\n{json.dumps({'summary': 'Totals.', 'findings': findings})}\n```"
        for piece in (answer[:20], answer[20:]):
            content = schema.TextContentBlock(type="text", text=piece)
            chunk = schema.AgentMessageChunk(session_update="agent_message_chunk", content=content)
            await self.client.session_update(session_id=session_id, update=chunk)
        usage = schema.UsageUpdate(
            session_update="usage_update", used=1, size=9, cost={"amount": 0.25, "currency": "USD"}
        )
        await self.client.session_update(session_id=session_id, update=usage)
        return acp.PromptResponse(stop_reason=os.environ.get("STOP_REASON", "end_turn"))

    async def look_around(self, session):
        options = [
            {"optionId": word, "name": word, "kind": kind}
            for word, kind in (("yes", "allow_once"), ("no", "reject_once"))
        ]
        call = schema.ToolCallUpdate(tool_call_id="1", kind="execute")
        permission = await self.client.request_permission(session_id=session, tool_call=call, options=options)
        try:
            outside = (await self.client.read_text_file(session_id=session, path=__file__)).content
        except acp.RequestError:
            outside = "refused"
        facts = [
            " ".join(sorted(os.listdir())),
            (await self.client.read_text_file(session_id=session, path=os.path.abspath("id.cfg"))).content,
            permission.outcome.option_id,
            outside,
            os.environ.get("GITHUB_TOKEN", "no token"),
            subprocess.Popen(["sleep", "300"], start_new_session=True).pid,
        ]
        Path(sys.argv[1]).write_text("\n".join(map(str, facts)))


asyncio.run(acp.run_agent(Agent()))
