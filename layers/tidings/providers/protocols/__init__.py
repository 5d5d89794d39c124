"""What several providers share: transports, message formats and signatures."""
