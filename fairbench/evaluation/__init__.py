"""The probe callback, attackers, metrics and oracles."""
