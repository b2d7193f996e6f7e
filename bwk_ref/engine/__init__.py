"""One source, two speeds: the machinery that runs the loop interpreted or compiled. No BwK is in here."""
