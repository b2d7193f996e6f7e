"""The rows of `verify`'s first screen. Each claim belongs to the first row that has a pattern for its id."""

HEADLINES = {
    "Kesselheim, Lemma 25.2: no policy beats the LP": ["lemma-25.2"],
    "Kesselheim, Theorem 25.3: LagrangeBwK's regret": ["*theorem-25.3.*", "proof.lagrange"],
    "Drago et al., Theorem 3.1: consistent and robust": ["*theorem-3.1.*", "augmented"],
    "Drago et al., Lemmas 4.1 to 4.6: check-and-switch": ["*check-and-switch.*"],
    "Castiglioni et al.: the competitive ratio 1/ρ": ["adversarial-ratio"],
    "Immorlica et al.: a random guess, a lower bound": ["*random-guess.*"],
    "Badanidiyuru et al.: PrimalDualBwK's regret": ["*primal-dual.*"],
    "Agrawal and Devanur: UCB-BwK's regret": ["ucb-bwk"],
    "Ferreira et al., Theorem 1: Thompson sampling": ["thompson"],
    "Kesselheim and Singla, Theorems 1, 2, 5: ℓ_p norms": ["*vector-*", "proof.potential"],
    "The learners' rules and regret bounds": [
        *("learner", "proof.*hedge.*", "proof.gradient-descent", "proof.exp3*"),
        *("proof.tsallis-inf", "proof.ucb1", "proof.lemmas"),
    ],
    "Where a printed statement needs care": ["notes"],
    "Derived: no hard budget is ever overdrawn": ["model.budget", "refills.ledger", "proof.budget"],
    "Derived: what no algorithm can do": ["impossibility"],
    "Derived: the recommended algorithms": [
        *("recommended-*", "bernstein-ucb", "*scaled-lagrange.*", "*handover.*"),
        *("proof.optimistic-lagrange", "proof.forecast", "proof.scale-free", "proof.norm-prices"),
    ],
    "Derived: refills, previews, contexts, soft, drift": [
        *("refills", "preview", "contexts", "soft", "drift", "prices"),
        *("benchmarks.upper-bound", "benchmarks.mixing", "benchmarks.plan"),
        *("proof.dual*", "proof.ridge", "proof.inverse-gaps", "proof.lagrange-cbwlc", "proof.sliding-window"),
    ],
    "The rest: the loop, benchmarks, samplers, solvers": ["*"],
}
