package demo

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

const (
	ordersPerSecond, visitsPerSecond = 20, 80
	customers                        = 20_000
)

// deploy is a version of the shop's checkout. Its tag labels the commits that it sends.
type deploy struct {
	tag string
	// unitsPerEuro is 1 unless the deploy has a bug.
	unitsPerEuro float64
	// share is how much of the traffic it takes.
	share float64
}

func (d deploy) taking(share float64) deploy {
	d.share = share
	return d
}

var (
	before = deploy{"deploy-16", 1, 1}
	broken = deploy{"deploy-17", 100, 1}
	mended = deploy{"deploy-18", 1, 1}
)

var (
	countries = []string{"DE", "DE", "DE", "FR", "FR", "ES", "IT", "NL", "PL", "SE"}
	paths     = []string{"/", "/", "/products", "/products", "/search", "/basket", "/checkout"}
	products  = []struct {
		name, category string
		euros          float64
	}{
		{"coffee", "drinks", 12.5}, {"tea", "drinks", 7.9}, {"mug", "tableware", 14},
		{"filters", "brewing", 4.2}, {"grinder", "brewing", 49}, {"kettle", "brewing", 64},
	}
)

func catalogue() (body []byte) {
	for _, product := range products {
		body = fmt.Appendf(body, `{"product":%q,"category":%q}`+"\n", product.name, product.category)
	}
	return body
}

// arrivals draws the times of some events in a span. The shop is busier and quieter by turns.
func arrivals(perSecond float64, from time.Time, span time.Duration) (times []string) {
	tide := 1 + 0.25*math.Sin(float64(from.Unix())/150)
	for range int(perSecond*span.Seconds()*tide*(0.8+0.4*rand.Float64()) + 0.5) {
		times = append(times, from.Add(rand.N(span)).UTC().Truncate(time.Millisecond).Format(time.RFC3339Nano))
	}
	return times
}

func (d deploy) orders(from time.Time, span time.Duration) (body []byte) {
	for _, at := range arrivals(ordersPerSecond*d.share, from, span) {
		product := products[min(rand.N(len(products)), rand.N(len(products)))] // the first sell best
		body = fmt.Appendf(body, `{"ts":%q,"customer":%d,"country":%q,"product":%q,"amount":%.2f}`+"\n",
			at, rand.N(customers), countries[rand.N(len(countries))], product.name, float64(1+rand.N(3))*product.euros*d.unitsPerEuro)
	}
	return body
}

// unreadableOrders become rejects. RETRY REJECTS with a time_format mends the first two.
func unreadableOrders(at time.Time) []byte {
	return fmt.Appendf(nil, `{"ts":%[1]q,"customer":411,"country":"DE","product":"tea","amount":7.90}
{"ts":%[1]q,"customer":8120,"country":"DE","product":"mug","amount":28.00}
{"ts":%[2]q,"customer":77,"country":"FR","product":"coffee","amount":"12,50 €"}
{"ts":%[2]q,"customer":"guest","country":"NL","product":"kettle","amount":64.00}
`, at.UTC().Format("15h04 on 02.01.2006"), at.UTC().Format(time.RFC3339))
}

// visits are lines of the web server's log.
func visits(from time.Time, span time.Duration) (lines []byte) {
	for _, at := range arrivals(visitsPerSecond, from, span) {
		status := 200
		if rand.N(200) == 0 {
			status = 503
		}
		lines = fmt.Appendf(lines, "ts=%s path=%s status=%d ms=%.0f\n", at, paths[rand.N(len(paths))], status, 20+40*rand.ExpFloat64())
	}
	return lines
}
