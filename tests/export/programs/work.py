"""Work for Debian's python3, which has no symbols: a large call graph of nameless functions, with cycles."""

import json
import re


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


items = [{"id": at, "name": f"item {at}", "tags": [str(tag) for tag in range(8)]} for at in range(20000)]
for _ in range(4):
    text = json.dumps(items)
    json.loads(text)
    re.findall(r"item \d+7", text)
    sorted(items, key=str)
fibonacci(27)
