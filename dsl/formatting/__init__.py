"""The one style of `.flow` source."""
