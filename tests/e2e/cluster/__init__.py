"""Several nodes on one etcd, and sources with several servers."""
