"""What the operator can do, from the command line or the console.

An operation is a public coroutine in a module of this package: `people.add` is `add` in `people.py`. It takes the
services, the operator and plain values, and returns plain values. An async generator reports as it goes.
Each change commits together with its audit entry, and none returns a person's content, except the audited export.
"""
