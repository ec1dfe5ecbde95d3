"""A simulated knowledge graph that a small model learns in a few epochs."""

import pandas as pd

#: A person's town determines their country and their language.
PEOPLE = pd.DataFrame(
    [
        (f"{person:03}", relation, tail)
        for person in range(120)
        for relation, tail in (
            ("lives in", f"town {person % 12}"),
            ("citizen of", f"=country {person % 6}"),
            ("speaks", f"language {person % 6}"),
            ("knows", f"{(person + 12) % 120:03}"),
        )
    ],
    columns=["head", "relation", "tail"],
)
