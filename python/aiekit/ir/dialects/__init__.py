"""The ops that we know. `declare.registry` lists the modules, and imports each when needed."""
