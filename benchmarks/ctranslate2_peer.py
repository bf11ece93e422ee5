"""Sample-and-rank with CTranslate2, run by `benchmarks.decoding` in the peer's own environment.

Reads one JSON request a line, and answers each with the best sample's tokens.
"""

import json
import sys

import ctranslate2


def main(folder: str, threads: str) -> None:
    generator = ctranslate2.Generator(folder, compute_type="int8", intra_threads=int(threads))
    for line in sys.stdin:
        (result,) = generator.generate_batch(
            **json.loads(line), beam_size=1, return_scores=True, include_prompt_in_result=False
        )
        print(json.dumps(max(zip(result.scores, result.sequences_ids, strict=True))[1]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
