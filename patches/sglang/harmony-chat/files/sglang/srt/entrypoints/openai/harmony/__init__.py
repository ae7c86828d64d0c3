"""Chat completions in the harmony format of gpt-oss models.

`prompt` turns a request into tokens, with the developer message of `instructions`. On the way back,
`messages` finds the messages in the model's tokens, `reply` sorts them into reasoning, content and
tool calls, and `serving` builds the response. Only servers of gpt-oss import this package, as it
needs openai-harmony.
"""
