"""mem0's side of `everyday.py cost`, in its own environment. It reads tasks, one to a line, and answers each."""

import json
import sys
import tempfile
import time

import psutil
from mem0 import Memory

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

with tempfile.TemporaryDirectory() as folder:
    memory = Memory.from_config(
        {
            "embedder": {"provider": "huggingface", "config": {"model": MODEL}},
            "vector_store": {"provider": "qdrant", "config": {"path": folder, "embedding_model_dims": 384}},
            "llm": {"provider": "openai", "config": {"api_key": "unused"}},  # With `infer=False` it is never called.
            "history_db_path": f"{folder}/history.db",
        }
    )
    for line in sys.stdin:
        task, began, found = json.loads(line), time.process_time(), []
        for person, notes in task.get("add", {}).items():
            for note in notes:
                memory.add(note, user_id=person, infer=False)
        for person, questions in task.get("search", {}).items():
            for question in questions:
                results = memory.search(question, filters={"user_id": person}, top_k=8)["results"]
                found.append([result["memory"] for result in results])
        megabytes = psutil.Process().memory_info().rss / 1e6
        spent = time.process_time() - began
        print(json.dumps({"cpu_seconds": spent, "megabytes": megabytes, "found": found}), flush=True)
