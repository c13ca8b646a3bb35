"""`nmt sync`: keeping an app's repository translated, and knowing who wrote which of its texts."""
