"""Gives the Claude Agent SDK each argument as a prompt, in one session."""

import asyncio
import sys

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, ResultMessage

from ctxfold.claude_agent import with_ctxfold


async def main():
    options = ClaudeAgentOptions(allowed_tools=["Bash"], permission_mode="default")
    async with ClaudeSDKClient(with_ctxfold(options)) as client:
        for prompt in sys.argv[1:]:
            await client.query(prompt)
            async for message in client.receive_response():
                assert not (isinstance(message, ResultMessage) and message.is_error), message


asyncio.run(main())
