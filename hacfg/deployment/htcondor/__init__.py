"""What runs where in an HTCondor pool: masters, their daemons, peers and security."""
