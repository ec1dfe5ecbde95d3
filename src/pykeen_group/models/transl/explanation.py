"""Attribute a TransL score to the head's neighbours, and embed a new entity from its links."""

from typing import Self

import torch
from torch import Tensor

from ..protocols import NEW_ENTITY
from .links import OutgoingPaths, Paths
lazy from .model import TransL


class TransLExplanation:
    """The :class:`~pykeen_group.models.protocols.QueryExplanation` of TransL.

    :param entities: shape ``(n,)``. The neighbours, sorted by relation and then by id. The last is the head itself.
    :param relations: shape ``(n,)``. The relation from the head to each neighbour.
    :param vectors: shape ``(n, d)``. The neighbours' embeddings.
    """

    def __init__(self, model: TransL, relation: int, entities: Tensor, relations: Tensor, vectors: Tensor) -> None:
        self.model = model
        self.query_relation = relations.new_tensor([relation])
        self.entities = entities
        self.relations = relations
        # An effect is a small difference of two scores, so it needs float64, which MPS does not have.
        dtype = torch.float32 if model.device.type == "mps" else torch.float64
        self.vectors = vectors.detach().to(dtype)
        self.logits = model.connection_logits.detach()[relations, relation].to(dtype)
        self.paths = None if model.links is None else model.links.find_outgoing(entities, relations, relation)

    @classmethod
    def from_known_head(cls, model: TransL, head: int, relation: int) -> Self:
        """Explain a query whose head is in the training graph."""
        buckets = model.neighbourhood.get_buckets(torch.tensor([head], device=model.device))
        entities = buckets.members if buckets.entities is None else buckets.entities[buckets.members]
        relations = buckets.relations.repeat_interleave(buckets.sizes)
        return cls(model, relation, entities, relations, model.entity_representations[0].weight[entities])

    @classmethod
    @torch.no_grad()
    def from_links(cls, model: TransL, links: Tensor, relation: int) -> Self:
        """Explain a query whose head is new, from ``(m, 3)`` triples that have ``NEW_ENTITY`` at one end.

        The head's own vector is the mean of the vectors that its links predict for it. The query relation counts as
        one more link, to the mean of its tails, which regularises an estimate from few links.
        """
        links = links.to(model.device).unique(dim=0)
        outgoing = links[links[:, 0] == NEW_ENTITY]
        heads, relations, _ = links[links[:, 2] == NEW_ENTITY].unbind(dim=1)
        entity_table = model.entity_representations[0].weight
        relation_table = model.relation_representations[0].weight
        neighbour_vectors = entity_table[outgoing[:, 2]]

        def predict_heads(tail_vectors: Tensor, link_relations: Tensor) -> Tensor:
            return model.transform.apply_inverse(tail_vectors - relation_table[link_relations], link_relations)

        connections = model.neighbourhood.get_connections(heads, relations)
        estimates = [model.embed_heads(connections, relations, allow_dropout=False) + relation_table[relations]]
        if not model.use_inverse_triples:  # with them, each outgoing link also occurs as an incoming one
            estimates.append(predict_heads(neighbour_vectors, outgoing[:, 1]))
        if len(tails := model.neighbourhood.get_tails(relation)):
            estimates.append(predict_heads(entity_table[tails].mean(dim=0), tails.new_tensor([relation])))
        vectors = torch.cat([neighbour_vectors, torch.cat(estimates).mean(dim=0, keepdim=True)])
        edges = torch.cat([outgoing, links.new_tensor([[NEW_ENTITY, model.num_relations, NEW_ENTITY]])])
        return cls(model, relation, edges[:, 2], edges[:, 1], vectors)

    @torch.no_grad()
    def compute_weights(self) -> Tensor:
        """Return each neighbour's weight in E(h, r), shape ``(n,)``. Any padding has the remainder to 1."""
        weights = self.logits.softmax(dim=0)
        if (padding := self.model.local_connection.padding) is None:
            return weights
        entry_counts = self.entities.new_tensor([len(weights)])
        return weights * (1 - padding.compute_weights(self.logits.logsumexp(dim=0, keepdim=True), entry_counts)[0])

    @torch.no_grad()
    def score_tails(self) -> Tensor:
        """Score every entity as the tail, shape ``(num_entities,)``."""
        tail_vectors = self.model.entity_representations[0].weight
        paths = None if self.paths is None else Paths(self.paths.tails, self.paths.term_indices)
        mean = self._compute_mean()
        return self._apply_activation(self.model.score_means(mean, self.query_relation, tail_vectors, paths))

    @torch.no_grad()
    def compute_effects(self, tail: int) -> Tensor:
        """Return the decrease in the score of ``tail`` without each neighbour and its paths, shape ``(n,)``.

        Without padding, a head without neighbours has nothing to be replaced by, so its effect is 0. The set of hubs
        stays fixed.
        """
        if len(self.logits) == 1 and self.model.local_connection.padding is None:
            return torch.zeros_like(self.logits)
        weights = self.logits.softmax(dim=0)
        mean = self._compute_mean()
        reduced_means = self._apply_padding(
            (weights @ self.vectors - weights[:, None] * self.vectors) / (1 - weights[:, None]),
            self.logits.logsumexp(dim=0) + (-weights).log1p(),
            len(weights) - 1,
        )
        # That formula cancels catastrophically for a weight near 1, which only the largest can be.
        largest = int(weights.argmax())
        reduced_means[largest] = self._compute_mean(without=largest)

        total_term = removed_terms = weights.new_zeros(1)
        if self.paths is not None and self.model.link_terms is not None:
            paths = OutgoingPaths(*(values[self.paths.tails == tail] for values in self.paths))
            total_term = self.model.link_terms(Paths(torch.zeros_like(paths.tails), paths.term_indices), 1)
            removed_terms = self.model.link_terms(self._group_paths_by_neighbour(paths), len(weights))
        tail_vector = self.model.entity_representations[0].weight[tail : tail + 1]
        score = self.model.score_means(mean, self.query_relation, tail_vector) + total_term
        reduced_scores = self.model.score_means(reduced_means, self.query_relation, tail_vector) + total_term
        return self._apply_activation(score) - self._apply_activation(reduced_scores - removed_terms)

    def _compute_mean(self, without: int | None = None) -> Tensor:
        """Return E(h, r), shape ``(1, d)``, optionally ``without`` the neighbour at that index."""
        is_kept = torch.ones_like(self.logits, dtype=torch.bool)
        if without is not None:
            is_kept[without] = False
        logits = self.logits[is_kept]
        mean = logits.softmax(dim=0)[None] @ self.vectors[is_kept]
        return self._apply_padding(mean, logits.logsumexp(dim=0, keepdim=True), len(logits))

    def _apply_padding(self, means: Tensor, log_normalisers: Tensor, entry_count: int) -> Tensor:
        """Pad ``(b, d)`` means of ``entry_count`` entries each, whose softmaxes have ``(b,)`` log-normalisers."""
        padding = self.model.local_connection.padding
        if padding is None:
            return means
        return padding(means, padding.compute_weights(log_normalisers, self.entities.new_tensor([entry_count])))

    def _group_paths_by_neighbour(self, paths: OutgoingPaths) -> Paths:
        """List, for each neighbour, the paths that disappear with its triple.

        With inverse triples, a path that returns to the head ends in the inverse of one of the head's edges, so it
        disappears with that edge too.
        """
        is_cycle = (paths.tails == self.entities[-1]) & (paths.second_relations >= 0) & self.model.use_inverse_triples
        first_edges = paths.first_edges[is_cycle]
        keys = self.relations * self.model.num_entities + self.entities
        inverse_keys = (paths.second_relations[is_cycle] ^ 1) * self.model.num_entities + self.entities[first_edges]
        last_edges = torch.searchsorted(keys, inverse_keys)
        is_other_edge = last_edges != first_edges
        return Paths(
            segment_ids=torch.cat([paths.first_edges, last_edges[is_other_edge]]),
            term_indices=torch.cat([paths.term_indices, paths.term_indices[is_cycle][is_other_edge]]),
        )

    def _apply_activation(self, scores: Tensor) -> Tensor:
        return scores.sigmoid() if self.model.predict_with_sigmoid else scores
