"""A bolt that cuts each post into its distinct words, without the common ones and the plural s."""

import json
import re
import sys

COMMON = {"all", "and", "are", "for", "has", "now", "the", "this", "was"}


def words_of(text: str) -> list[str]:
    words = set(re.findall(r"[^\W\d_]{3,}", text.casefold())) - COMMON
    return sorted({re.sub(r"(?<=...)(?<![isu])s$", "", word) for word in words})


print(json.dumps({"ready": True}), flush=True)
for line in sys.stdin.buffer:
    request = json.loads(line)
    post = request["tuple"]
    mentions = [{"word": word, "ts": post["ts"]} for word in words_of(post["text"])]
    print(json.dumps({"id": request["id"], "emit": mentions}), flush=True)
