package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// records makes the rows on which compression is measured. Each is about 1 KB of JSON.
var records = map[string]func(*rand.Rand) string{"order": order, "article": article}

func pick(random *rand.Rand, choices string) string {
	all := strings.Split(choices, ",")
	return all[random.IntN(len(all))]
}

func order(random *rand.Rand) string {
	var items []string
	for range 4 + random.IntN(3) {
		items = append(items, fmt.Sprintf(`{"sku":"SKU-%05d","category":%q,"quantity":%d,"unit_price":%.2f,"discount_percent":%s,"gift_wrap":false}`,
			random.IntN(20_000), pick(random, "kitchen,garden,electronics,clothing,books,toys"), 1+random.IntN(4), random.Float64()*200, pick(random, "0,0,0,10,25")))
	}
	return fmt.Sprintf(`{"order_id":"%08x-%04x-%04x-%04x-%012x","created_at":%q,"status":%q,"channel":%q,"currency":"EUR",`+
		`"customer":{"customer_id":%d,"segment":%q,"newsletter":true},"shipping":{"method":%q,"city":%q,"postal_code":"%05d","country":"DE"},`+
		`"payment":{"method":%q,"authorized":true},"items":[%s],"total":%.2f}`,
		random.Uint32(), random.IntN(1<<16), random.IntN(1<<16), random.IntN(1<<16), random.Int64N(1<<48),
		time.Unix(1.8e9+random.Int64N(1e6), 0).UTC().Format(time.RFC3339), pick(random, "placed,paid,packed,shipped"), pick(random, "web,app,store"),
		random.IntN(1e6), pick(random, "consumer,business"), pick(random, "standard,express,pickup"), pick(random, "Berlin,Hamburg,München,Köln,Leipzig"), random.IntN(1e5),
		pick(random, "card,invoice,transfer"), strings.Join(items, ","), random.Float64()*1000)
}

// article has two hashes, and prose whose made-up words are as unevenly common as a language's.
func article(random *rand.Rand) string {
	var prose strings.Builder
	for ranks := rand.NewZipf(random, 1.2, 2, 20_000); prose.Len() < 830; {
		rank := ranks.Uint64()
		letters := rand.New(rand.NewPCG(rank, 0))
		for ; rank > 0; rank /= 12 {
			prose.WriteString(pick(letters, "t,n,s,r,h,l,d,c,m,p,st,th") + pick(letters, "e,a,o,i,u,ea,er,in"))
		}
		prose.WriteString(pick(letters, "e ,s ,d ,t ,y "))
	}
	hash := func() string {
		return fmt.Sprintf("%016x%016x%016x%016x", random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64())
	}
	return fmt.Sprintf(`{"sha256":%q,"parent":%q,"text":%q}`, hash(), hash(), prose.String())
}
