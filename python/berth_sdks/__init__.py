"""What the hook puts around the vendors' SDKs. `berth_hook.py` loads each module when its SDK is imported."""
