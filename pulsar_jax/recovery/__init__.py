"""Injection and recovery: which simulated pulsars a model finds among a survey's own candidates."""
