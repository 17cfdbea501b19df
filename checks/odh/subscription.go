package odh

import (
	"slices"

	"upgrade-auditor/audit"
)

type subscription struct {
	*audit.Object
	subscriptionBody
}

type subscriptionBody struct {
	Spec struct {
		Package string `json:"name"`
		Channel string `json:"channel"`
	} `json:"spec"`
	Status struct {
		InstalledCSV string `json:"installedCSV"`
	} `json:"status"`
}

var subscriptions = audit.Body(audit.API("operators.coreos.com", "Subscription", "subscriptions", "v1alpha1"),
	func(m *audit.Meta, body *subscriptionBody) *subscription { return &subscription{m.Object, *body} })

// subscriptionsTo finds those that are named after one of the packages, or subscribe to it under another name.
func subscriptionsTo(c *audit.Context, packages ...string) []*subscription {
	var found []*subscription
	for s := range subscriptions.All(c) {
		if slices.Contains(packages, s.Name) || slices.Contains(packages, s.Spec.Package) {
			found = append(found, s)
		}
	}
	return found
}

// notSubscribed reports whether there is provably no Subscription to any of the packages.
func notSubscribed(c *audit.Context, packages ...string) bool {
	return len(subscriptionsTo(c, packages...)) == 0 && subscriptions.Whole(c)
}
