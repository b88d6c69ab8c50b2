"""The parts of a Markov decision process: actions, observation blocks, reward terms, terminations and events."""
