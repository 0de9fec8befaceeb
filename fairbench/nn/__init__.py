"""Encoders, decoders, and the small networks that read latents."""
