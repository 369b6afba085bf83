"""The claims of both papers, each with a pass rule that was fixed beforehand."""
