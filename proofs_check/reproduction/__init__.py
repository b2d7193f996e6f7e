"""The experiments of Bandits with Knapsacks and Predictions (Drago, Celli and Eliáš, UAI 2024), rerun."""
