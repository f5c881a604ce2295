"""A model under review, and the recipe that would make another like it."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from kinegrove.edge.bundle.container import BUNDLE, unpack_container
from kinegrove.edge.bundle.models import Bundle
from kinegrove.edge.tasks import ACTION
from kinegrove.export.container import pack_container
from kinegrove.trainer.tasks.action.recipe import DEFAULT, PRESETS, Recipe


class Model:
    """`content` is a bundle's. It need not hold actions."""

    def __init__(self, content: dict[str, Any], name: str) -> None:
        self.content, self.packed = content, pack_container(content, BUNDLE)
        self.bundle = Bundle.check(unpack_container(self.packed, BUNDLE, name), name)
        self.action = self.bundle.model(ACTION) if ACTION.name in self.bundle.models else None
        self.snippet = self.action.settings.snippet_seconds if self.action else 1.0
        record = content["provenance"].get(ACTION.name)
        self.provenance: dict[str, Any] = record if isinstance(record, dict) else {}

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.packed).hexdigest()

    def recipe(self) -> tuple[Recipe, int]:
        """With the seed."""
        if self.action is None:
            return DEFAULT, 0
        recipe, seed, trees = (
            PRESETS.get(str(self.provenance.get("preset")), DEFAULT),
            0,
            self.action.textons.forest.trees,
        )
        features = replace(
            recipe.features,
            snippet=round(self.snippet * recipe.features.rate),
            pair_trees=min(recipe.features.pair_trees, trees),
        )
        recipe = replace(recipe, features=features, trees=trees)
        with suppress(KeyError, TypeError, ValueError):  # Provenance is free in form.
            seed, shown = int(self.provenance["seed"]), self.provenance["augmentation"]
            low, high = map(float, shown["zoom"])
            recipe = replace(recipe, zoom=(low, high), mirror=recipe.mirror if shown["mirror"] else False)
        return recipe, seed
