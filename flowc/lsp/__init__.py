"""The language server.

`server` speaks the protocol and runs none of the user's code. It hands each check, through
`supervisor`, to the `worker` process, which answers with the plain data in `messages`.
"""
