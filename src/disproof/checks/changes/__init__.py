"""What the checks across environments and regimes share."""
