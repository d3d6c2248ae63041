"""Runs as OpenTelemetry traces, made from their stored events."""
