"""Run by a Python that has the OpenHands SDK: one conversation with the scripted model at the URL given."""

import json
import os
import sys

from openhands.sdk import LLM, Agent, Conversation, Tool
from openhands.sdk.critic import IterativeRefinementConfig
from openhands.tools.file_editor import FileEditorTool
from openhands.tools.terminal import TerminalTool

url, request, *with_critic = sys.argv[1:]
critic = None
if with_critic:
    from gate.openhands import GateCritic

    critic = GateCritic(iterative_refinement=IterativeRefinementConfig(success_threshold=0.3, max_iterations=2))
tools = [Tool(name=TerminalTool.name, params={"terminal_type": "subprocess"}), Tool(name=FileEditorTool.name)]
agent = Agent(llm=LLM(model="openai/scripted", base_url=url, api_key="unused"), tools=tools, critic=critic)
store = os.path.expanduser("~/.openhands/conversations")
conversation = Conversation(agent=agent, workspace=os.getcwd(), persistence_dir=store, visualizer=None)
conversation.send_message(request)
conversation.run()
assert Agent.model_validate_json(agent.model_dump_json()).critic == critic  # as when a conversation is resumed
results = [event.critic_result for event in conversation.state.events if getattr(event, "critic_result", None)]
print(json.dumps([result.model_dump() | {"shown": result.visualize.plain} for result in results]))
conversation.close()
