"""What every layer needs: errors, limits, deadlines, metrics and HTTP calls."""
