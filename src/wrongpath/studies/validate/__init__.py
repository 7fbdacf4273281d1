"""`validate`: small loops on the host's processor and on the engines. loops/ has their source."""
