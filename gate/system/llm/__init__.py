"""Answers and tool calls from any language model, through litellm."""
