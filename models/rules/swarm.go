package rules

import "math/rand/v2"

// The constants of Clerc and Kennedy (2002), with which a swarm settles.
const (
	particles, flights = 24, 30
	inertia, pull      = 0.7298, 1.4962
)

// swarm seeks the highest value between zero and most by particle swarm optimisation. One particle
// starts at start, so the result is never worse than that.
func swarm(value func(Weights) float64, start, most Weights, random *rand.Rand) (best Weights, highest float64) {
	var flock [particles]struct {
		at, velocity, best Weights
		highest            float64
	}
	best, highest = start, value(start)
	for flight := range flights {
		for i := range flock {
			p := &flock[i]
			for d := range p.at {
				switch {
				case flight > 0:
					p.velocity[d] = inertia*p.velocity[d] + pull*(random.Float64()*(p.best[d]-p.at[d])+random.Float64()*(best[d]-p.at[d]))
					p.at[d] = min(max(p.at[d]+p.velocity[d], 0), most[d])
				case i > 0:
					p.at[d] = random.Float64() * most[d]
				default:
					p.at[d] = start[d]
				}
			}
			here := value(p.at)
			if flight == 0 || here > p.highest {
				p.best, p.highest = p.at, here
			}
			if here > highest && p.at != (Weights{}) { // no weights at all give no order
				best, highest = p.at, here
			}
		}
	}
	return best, highest
}
